"""Linux hosts over SSH. Each operation is a blocking function of a `Target` and a `Deadline`, and is thread-safe.

keys    fetch_host_key
system  check_connection, inspect, restart_command, restart_service, service_logs
logs    tail_log
listing list_log_files
files   read_file, look_at, write_file, remove_file
docker  list_containers, container_logs
"""
