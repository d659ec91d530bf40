;; A jump table goes by where its list starts, which compaction moves once the calls are lowered.
;; arena: 16384
(module
  (func $sum (param i32 i32 i32 i32 i32 i32) (result i32)
    (if (local.get 0) (then (return (i32.add (local.get 0) (local.get 5)))))
    (local.get 1))
  (func (export "pick") (param i32) (result i32) (local i32)
    (local.set 1 (call $sum (local.get 0) (i32.const 1) (i32.const 2) (i32.const 3) (i32.const 4) (i32.const 5)))
    (local.set 1 (call $sum (local.get 1) (i32.const 1) (i32.const 2) (i32.const 3) (i32.const 4) (i32.const 5)))
    (local.set 1 (call $sum (local.get 1) (i32.const 1) (i32.const 2) (i32.const 3) (i32.const 4) (i32.const 5)))
    (block (block (block (block (block (block
      (br_table 0 1 2 3 4 0 1 5 (local.get 0)))
      (return (i32.add (local.get 1) (i32.const 100))))
      (return (i32.add (local.get 1) (i32.const 200))))
      (return (i32.add (local.get 1) (i32.const 300))))
      (return (i32.add (local.get 1) (i32.const 400))))
      (return (i32.add (local.get 1) (i32.const 500))))
    (local.get 1)))
(assert_return (invoke "pick" (i32.const 0)) (i32.const 111))
(assert_return (invoke "pick" (i32.const 3)) (i32.const 418))
(assert_return (invoke "pick" (i32.const 6)) (i32.const 221))
(assert_return (invoke "pick" (i32.const 9)) (i32.const 24))
