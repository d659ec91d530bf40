;; The bulk operators may write their memory's index, zero, in several bytes.
(module binary
  "\00asm\01\00\00\00"
  "\01\05\01\60\00\01\7f"
  "\03\02\01\00"
  "\05\04\01\08\10\00"                            ;; 16 pages of one byte
  "\07\07\01\03run\00\00"
  "\0c\01\01"
  "\0a\2e\01\2c\00"
  "\41\00\41\07\41\04\fc\0b\80\00"                ;; memory.fill
  "\41\01\41\00\41\01\fc\08\00\80\80\00"          ;; memory.init
  "\41\08\41\00\41\04\fc\0a\80\00\80\80\80\80\00" ;; memory.copy
  "\41\08\28\02\00\0b"
  "\0b\04\01\01\01\2a")
(assert_return (invoke "run") (i32.const 0x07072a07))
