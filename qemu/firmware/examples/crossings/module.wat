(module
  (import "env" "echo" (func $imported (param i32) (result i32)))
  (func (export "echo") (param i32) (result i32) local.get 0)
  (func (export "rounds") (param $left i32) (result i32) (local $sum i32)
    (loop
      (local.set $sum (i32.add (local.get $sum) (call $imported (local.get $left))))
      (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    local.get $sum))
