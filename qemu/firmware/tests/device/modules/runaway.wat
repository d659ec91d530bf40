;; Code that does not stop by itself, beside code that does.
(module
  (global $total (mut i32) (i32.const 0))
  (table 1 1 funcref)
  (elem (i32.const 0) $add)

  (func (export "spin")
    (loop (br 0)))
  (func $recurse (export "recurse") (param i64) (result i64)
    (i64.add (call $recurse (i64.add (local.get 0) (i64.const 1))) (local.get 0)))
  (func $add (param i32) (result i32)
    (global.set $total (i32.add (global.get $total) (local.get 0)))
    (global.get $total))
  (func (export "add") (param i32) (result i32)
    (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0)))
  (func (export "root") (param f64) (result f64)
    (f64.sqrt (f64.floor (local.get 0)))))
