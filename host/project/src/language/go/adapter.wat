;; WASI preview 1 for a Go module. The stock adapter keeps its state in the module's memory, which a snapshot would
;; freeze, and calls the module's allocator from inside Go's runtime. This one has only globals, which start afresh.
(module
  (import "env" "memory" (memory 0))
  (import "tenon:policy/context@0.1.0" "now" (func $now (result i64)))
  (import "wasi:cli/stderr@0.2.0" "get-stderr" (func $get_stderr (result i32)))
  (import "wasi:io/streams@0.2.0" "[method]output-stream.blocking-write-and-flush" (func $write (param i32 i32 i32 i32)))
  (import "wasi:random/random@0.2.0" "get-random-u64" (func $random (result i64)))

  (global $wall (mut i64) (i64.const 0))
  (global $slept (mut i64) (i64.const 0))
  ;; Two hours, which is later than any time that the module sees while it is set up.
  (global $monotonic (mut i64) (i64.const 7200000000000))
  (global $stderr (mut i32) (i32.const -1))

  ;; Called before the module is set up, and never in a pass.
  (func (export "rewind") (global.set $monotonic (i64.const 0)))

  ;; Not part of WASI: the SDK sets the clock back to run a reconcile again.
  (func (export "clock_time_set") (param $time i64)
    (global.set $wall (i64.sub (local.get $time) (global.get $slept))))

  ;; Both clocks move when the module sleeps. The monotonic one also moves by 1 ns for each reading.
  (func (export "clock_time_get") (param $is_monotonic i32) (param i64) (param $time i32) (result i32)
    (if (local.get $is_monotonic)
      (then
        (global.set $monotonic (i64.add (global.get $monotonic) (i64.const 1)))
        (i64.store (local.get $time) (i64.add (global.get $monotonic) (global.get $slept))))
      (else
        (if (i64.eqz (global.get $wall)) (then (global.set $wall (call $now))))
        (i64.store (local.get $time) (i64.add (global.get $wall) (global.get $slept)))))
    (i32.const 0))

  ;; Go's first subscription is always a timeout, and there is nothing else to wait for.
  (func (export "poll_oneoff") (param $asked i32) (param $events i32) (param i32) (param $count i32) (result i32)
    (global.set $slept (i64.add (global.get $slept) (i64.load offset=24 (local.get $asked))))
    (i64.store (local.get $events) (i64.load (local.get $asked)))
    (i32.store offset=8 (local.get $events) (i32.const 0))
    (i32.store (local.get $count) (i32.const 1))
    (i32.const 0))

  (func (export "random_get") (param $start i32) (param $left i32) (result i32)
    (local $bits i64) (local $bytes i32)
    (block $done
      (loop $next
        (br_if $done (i32.eqz (local.get $left)))
        (if (i32.eqz (local.get $bytes)) (then (local.set $bits (call $random)) (local.set $bytes (i32.const 8))))
        (local.set $left (i32.sub (local.get $left) (i32.const 1)))
        (i64.store8 (i32.add (local.get $start) (local.get $left)) (local.get $bits))
        (local.set $bits (i64.shr_u (local.get $bits) (i64.const 8)))
        (local.set $bytes (i32.sub (local.get $bytes) (i32.const 1)))
        (br $next)))
    (i32.const 0))

  ;; Both streams go to the log. Go writes one buffer at a time, and goes on after a short write.
  (func (export "fd_write") (param i32) (param $buffers i32) (param i32) (param $written i32) (result i32)
    (local $length i32)
    (local.set $length (i32.load offset=4 (local.get $buffers)))
    (if (i32.gt_u (local.get $length) (i32.const 4096)) (then (local.set $length (i32.const 4096))))
    (if (i32.lt_s (global.get $stderr) (i32.const 0)) (then (global.set $stderr (call $get_stderr))))
    ;; The result goes into the first page, which Go leaves unused.
    (call $write (global.get $stderr) (i32.load (local.get $buffers)) (local.get $length) (i32.const 16))
    (i32.store (local.get $written) (local.get $length))
    (i32.const 0))

  ;; The one argument is "go", since klog panics without a program's name.
  (func (export "args_sizes_get") (param $count i32) (param $bytes i32) (result i32)
    (i32.store (local.get $count) (i32.const 1))
    (i32.store (local.get $bytes) (i32.const 3))
    (i32.const 0))
  (func (export "args_get") (param $pointers i32) (param $bytes i32) (result i32)
    (i32.store (local.get $pointers) (local.get $bytes))
    (i32.store16 (local.get $bytes) (i32.const 0x6f67))
    (i32.store8 offset=2 (local.get $bytes) (i32.const 0))
    (i32.const 0))

  (func (export "environ_sizes_get") (param $count i32) (param $bytes i32) (result i32)
    (i32.store (local.get $count) (i32.const 0))
    (i32.store (local.get $bytes) (i32.const 0))
    (i32.const 0))
  (func (export "environ_get") (param i32 i32) (result i32) (i32.const 0))
  (func (export "sched_yield") (result i32) (i32.const 0))
  (func (export "proc_exit") (param i32) (unreachable))

  ;; There are no files and no sockets: each of these gives EBADF.
  (func (export "fd_close") (export "fd_sync") (param i32) (result i32) (i32.const 8))
  (func (export "fd_fdstat_get") (export "fd_fdstat_set_flags") (export "fd_filestat_get") (export "fd_prestat_get") (export "sock_shutdown")
    (param i32 i32) (result i32) (i32.const 8))
  (func (export "fd_filestat_set_size") (param i32 i64) (result i32) (i32.const 8))
  (func (export "fd_pread") (export "fd_pwrite") (export "fd_readdir")
    (param i32 i32 i32 i64 i32) (result i32) (i32.const 8))
  (func (export "fd_prestat_dir_name") (export "path_create_directory") (export "path_remove_directory") (export "path_unlink_file") (export "sock_accept")
    (param i32 i32 i32) (result i32) (i32.const 8))
  (func (export "fd_read") (param i32 i32 i32 i32) (result i32) (i32.const 8))
  (func (export "fd_seek") (param i32 i64 i32 i32) (result i32) (i32.const 8))
  (func (export "path_filestat_get") (export "path_symlink") (param i32 i32 i32 i32 i32) (result i32) (i32.const 8))
  (func (export "path_filestat_set_times") (param i32 i32 i32 i32 i64 i64 i32) (result i32) (i32.const 8))
  (func (export "path_link") (param i32 i32 i32 i32 i32 i32 i32) (result i32) (i32.const 8))
  (func (export "path_open") (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32) (i32.const 8))
  (func (export "path_readlink") (export "path_rename") (param i32 i32 i32 i32 i32 i32) (result i32) (i32.const 8)))
