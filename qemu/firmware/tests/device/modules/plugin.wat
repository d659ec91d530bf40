;; A plug-in with 4 KiB of memory that may double.
(module
  (import "host" "checksum" (func $checksum (param i32 i32) (result i64)))
  (import "host" "visit" (func $visit (param i32) (result i32)))
  (memory (export "memory") 4096 8192 (pagesize 1))
  (data (i32.const 16) "thimble")
  (global $total (export "total") (mut i32) (i32.const 0))

  (func (export "checksum") (param i32 i32) (result i64)
    (call $checksum (local.get 0) (local.get 1)))
  ;; The host calls this again from inside $visit.
  (func (export "descend") (param i32) (result i32)
    (i32.add (call $visit (local.get 0)) (local.get 0)))
  (func (export "divide") (param i32 i32) (result i32 i32)
    (i32.div_s (local.get 0) (local.get 1))
    (i32.rem_s (local.get 0) (local.get 1)))
  ;; Reads the last byte after the host has had the chance to grow the memory.
  (func (export "last_byte") (param i32) (result i32)
    (drop (call $visit (local.get 0)))
    (i32.load8_u (i32.const 8191)))
  (func (export "grow") (param i32) (result i32)
    (memory.grow (local.get 0))))
