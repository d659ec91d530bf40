(module
  (import "host" "mix" (func $mix (param i32 v128 v128) (result v128)))
  (global $total (export "total") (mut v128) (v128.const i64x2 1 2))
  (func (export "accumulate") (param $tag i32) (param $more v128) (result v128 i32)
    (global.set $total (i64x2.add (global.get $total) (local.get $more)))
    (call $mix (local.get $tag) (global.get $total) (local.get $more))
    (local.get $tag)))
