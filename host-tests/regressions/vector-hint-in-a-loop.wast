;; At -O2 a loop's guard tests for alignments up to 8, and was once taken to have proved 16.
(module
  (memory 1)
  (func (export "fill") (param $at i32) (param $end i32) (result i64)
    (loop $again
      (v128.store align=16 (local.get $at) (i32x4.splat (local.get $at)))
      (br_if $again (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $end))))
    (i64.load (i32.sub (local.get $end) (i32.const 8)))))
(assert_return (invoke "fill" (i32.const 0) (i32.const 64)) (i64.const 0x3000000030))
(assert_return (invoke "fill" (i32.const 8) (i32.const 72)) (i64.const 0x3800000038))
(assert_return (invoke "fill" (i32.const 1) (i32.const 65)) (i64.const 0x3100000031))
