;; Makes a whole turn of the script one call from Python, where each call costs tens of microseconds.
(module
  (import "guest" "memory" (memory 0))
  (import "guest" "eval_code" (func $eval_code (param i32 i32 i32) (result i32)))
  (import "guest" "new_from_json" (func $new_from_json (param i32 i32 i32) (result i32)))
  (import "guest" "last_exception" (func $last_exception (param i32) (result i32)))
  (import "guest" "call_function" (func $call_function (param i32 i32 i32 i32 i32) (result i32)))
  (import "guest" "execute_pending_jobs" (func $execute_pending_jobs (result i32)))
  (import "guest" "get_string" (func $get_string (param i32) (result i32)))
  (import "guest" "free_value" (func $free_value (param i32)))
  (import "guest" "qjs_free" (func $free (param i32 i32)))
  (import "guest" "qjs_last_ptr" (func $text_address (result i32)))
  (import "guest" "qjs_last_len" (func $text_length (result i32)))
  (import "guest" "qjs_result_free" (func $free_text))

  ;; The handle of the prelude's bridge function, and the address of four bytes through which handles pass.
  (import "image" "bridge" (global $bridge i32))
  (import "image" "slot" (global $slot i32))

  (func $require_ok (param $status i32)
    (if (local.get $status) (then unreachable)))

  ;; Calls the bridge with no argument, or with the handle in the slot. Returns the handle of its answer.
  (func $call_bridge (param $count i32) (result i32)
    (call $require_ok
      (call $call_function
        (global.get $bridge) (global.get $bridge) (global.get $slot) (local.get $count) (global.get $slot)))
    (i32.load (global.get $slot)))

  ;; Hands the event in the slot to the bridge, runs the script until it has to wait, and fetches the report.
  ;; Returns the report's length in the high half and its address in the low half.
  (func $turn (result i64)
    (local $handle i32)
    (call $free_text)
    (local.set $handle (i32.load (global.get $slot)))
    (call $free_value (call $call_bridge (i32.const 1)))
    (call $free_value (local.get $handle))
    (loop $jobs (br_if $jobs (call $execute_pending_jobs)))
    (local.set $handle (call $call_bridge (i32.const 0)))
    (call $require_ok (call $get_string (local.get $handle)))
    (call $free_value (local.get $handle))
    (i64.or
      (i64.shl (i64.extend_i32_u (call $text_length)) (i64.const 32))
      (i64.extend_i32_u (call $text_address))))

  ;; The event is what the source evaluates to, or else its syntax error.
  (func (export "start") (param $address i32) (param $length i32) (result i64)
    (if (call $eval_code (local.get $address) (local.get $length) (global.get $slot))
      (then (call $require_ok (call $last_exception (global.get $slot)))))
    (call $free (local.get $address) (local.get $length))
    (call $turn))

  ;; The event is JSON.
  (func (export "resume") (param $address i32) (param $length i32) (result i64)
    (call $require_ok (call $new_from_json (local.get $address) (local.get $length) (global.get $slot)))
    (call $free (local.get $address) (local.get $length))
    (call $turn)))
