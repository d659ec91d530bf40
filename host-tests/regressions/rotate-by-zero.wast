;; Hexagon once filled the result with the sign when it rotated a 64-bit value to the right by zero.
(module
  (func (export "right") (param i64 i64) (result i64) local.get 0 local.get 1 i64.rotr)
  (func (export "left") (param i64 i64) (result i64) local.get 0 local.get 1 i64.rotl)
  (func (export "right-by-constant") (param i64) (result i64) local.get 0 i64.const 64 i64.rotr))
(assert_return (invoke "right" (i64.const -0x123456789abcdef) (i64.const 0)) (i64.const -0x123456789abcdef))
(assert_return (invoke "right" (i64.const -2) (i64.const 64)) (i64.const -2))
(assert_return (invoke "left" (i64.const -2) (i64.const 0)) (i64.const -2))
(assert_return (invoke "right-by-constant" (i64.const -2)) (i64.const -2))
