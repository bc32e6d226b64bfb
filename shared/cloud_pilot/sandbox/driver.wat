;; Makes a whole turn of the script one call from Python, where each call and each parameter is costly.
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

  ;; The handle of the prelude's bridge function.
  (import "image" "bridge" (global $bridge i32))
  ;; The mailbox holds a handle at 0, the address of the event or report at 4 and its length at 8.
  ;; A short event follows at 16; a long one has an allocation of its own.
  (import "image" "mailbox" (global $mailbox i32))

  (func $handle (result i32) (i32.load (global.get $mailbox)))
  (func $address (result i32) (i32.load offset=4 (global.get $mailbox)))
  (func $length (result i32) (i32.load offset=8 (global.get $mailbox)))

  (func $require_ok (param $status i32)
    (if (local.get $status) (then unreachable)))

  ;; Calls the bridge with no argument, or with the handle in the mailbox. Returns the handle of its answer.
  (func $call_bridge (param $count i32) (result i32)
    (call $require_ok
      (call $call_function
        (global.get $bridge) (global.get $bridge) (global.get $mailbox) (local.get $count) (global.get $mailbox)))
    (call $handle))

  ;; Hands the event to the bridge, runs the script until it has to wait, and puts the report in the mailbox.
  (func $turn
    (local $value i32)
    (if (i32.ne (call $address) (i32.add (global.get $mailbox) (i32.const 16)))
      (then (call $free (call $address) (call $length))))
    (local.set $value (call $handle))
    (call $free_value (call $call_bridge (i32.const 1)))
    (call $free_value (local.get $value))
    (loop $jobs (br_if $jobs (call $execute_pending_jobs)))
    (local.set $value (call $call_bridge (i32.const 0)))
    (call $require_ok (call $get_string (local.get $value)))
    (call $free_value (local.get $value))
    (i32.store offset=4 (global.get $mailbox) (call $text_address))
    (i32.store offset=8 (global.get $mailbox) (call $text_length)))

  ;; The event is what the source evaluates to, or else its syntax error.
  (func (export "start")
    (if (call $eval_code (call $address) (call $length) (global.get $mailbox))
      (then (call $require_ok (call $last_exception (global.get $mailbox)))))
    (call $turn))

  ;; The event is JSON.
  (func (export "resume")
    (call $free_text)
    (call $require_ok (call $new_from_json (call $address) (call $length) (global.get $mailbox)))
    (call $turn)))
