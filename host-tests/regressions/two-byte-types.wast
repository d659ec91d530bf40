;; `funcref` and `externref` spelt as 0x63 and a heap type, wherever a type can stand. They are the same types.
(module $long binary "\00asm\01\00\00\00"
  "\01\15\03" "\60\02\63\6f\7f\02\7f\63\6f" "\60\02\6f\7f\02\7f\6f" "\60\00\01\7f"
  "\03\03\02\00\02"
  "\04\05\01\63\70\00\01"
  "\06\07\01\63\6f\01\d0\6f\0b"
  "\07\0f\02\04swap\00\00\04call\00\01"
  "\09\0c\01\06\00\41\00\0b\63\70\01\d2\00\0b"
  "\0a\32\02"
  ;; A local, a block, a select, and the last two again in code that is skipped.
  "\23\01\01\63\6f" "\20\01" "\02\63\6f" "\20\00\20\02\20\01\1c\01\63\6f\0c\00" "\02\63\6f\00\1c\01\63\6f\0b" "\0b" "\01\01\01\0b"
  ;; Calls the first through the type with the short spellings.
  "\0c\00\d0\6f\41\07\41\00\11\01\00\1a\0b")
(assert_return (invoke "swap" (ref.extern 3) (i32.const 5)) (i32.const 5) (ref.extern 3))
(assert_return (invoke "swap" (ref.extern 3) (i32.const 0)) (i32.const 0) (ref.null extern))
(assert_return (invoke "call") (i32.const 7))
(register "long")
(module (import "long" "swap" (func (param externref i32) (result i32 externref))))
(assert_unlinkable (module (import "long" "swap" (func (param funcref i32) (result i32 funcref)))) "incompatible import type")
;; `ref.null` takes a heap type alone.
(assert_malformed (module binary "\00asm\01\00\00\00\06\07\01\70\00\d0\63\70\0b") "malformed type")
