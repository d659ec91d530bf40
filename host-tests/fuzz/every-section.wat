;; A seed for the fuzzer, with every section and every kind of segment and immediate.
(module
  (type $pair (func (param i32 i64) (result i64 i32)))
  (import "a" "f" (func $outside (param f32) (result f64)))
  (import "a" "g" (global $base i32))
  (import "a" "t" (table $theirs 2 externref))
  (table $own 4 8 funcref)
  (memory 300 1000 (pagesize 1))
  (global $count (mut i64) (i64.const -1))
  (global funcref (ref.func $swap))
  (export "swap" (func $swap))
  (export "memory" (memory 0))
  (start $begin)
  (elem (table $own) (global.get $base) func $swap)
  (elem $later funcref (ref.null func) (ref.func $begin))
  (elem declare func $outside)
  (func $swap (type $pair) (local f32 f64 externref)
    local.get 1 local.get 0
    block (param i64 i32) (result i64 i32)
      loop (param i64 i32) (result i64 i32)
        local.get 0 i32.load8_s offset=3 br_if 1
        local.get 2 call $outside local.tee 3 i32.trunc_f64_u br_table 0 1 2
      end
    end
    if (result i32) local.get 2 f32.nearest i32.trunc_sat_f32_s else unreachable end
    i32.const 1 local.get 4 table.set $theirs)
  (func $begin
    i32.const 0 i32.const 1 i32.const 2 memory.init $text data.drop $text
    i32.const 3 i32.const 4 memory.size memory.copy
    i32.const 5 i32.const 6 i32.const 1 memory.grow memory.fill
    i32.const 0 i32.const 0 i32.const 1 table.init $own $later elem.drop $later
    i32.const 1 i32.const 0 table.size $own table.copy $own $own
    ref.null func i32.const 0 table.get $own global.get $base select (result funcref)
    i32.const 1 table.grow $own global.get $count i64.extend16_s
    global.get $base call_indirect $own (type $pair)
    i64.extend_i32_u i64.div_s global.set $count
    i32.const 8 f64.const 1.5 f64.store align=1 return)
  (data (i32.const 1) "ab")
  (data $text "cde"))
