;; The same as version 1, but a scale of zero counts as one.
(module
  (import "host" "report" (func $report (param i32)))
  (memory 4096 (pagesize 1))
  (func (export "handle") (param $reading i32) (param $scale i32)
    (local.set $scale (select (local.get $scale) (i32.const 1) (local.get $scale)))
    (i32.store (i32.const 0) (i32.div_u (i32.mul (local.get $reading) (i32.const 100)) (local.get $scale)))
    (call $report (i32.load (i32.const 0)))))
