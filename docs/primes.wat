;; Counts the primes below `limit` with the sieve of Eratosthenes, a byte for each number.
;; A limit past the one page of memory traps.
(module
  (memory 1)
  (func (export "count_primes") (param $limit i32) (result i32)
    (local $number i32) (local $multiple i32) (local $count i32)
    (local.set $number (i32.const 2))
    (block $done
      (loop $numbers
        (br_if $done (i32.ge_u (local.get $number) (local.get $limit)))
        (if (i32.eqz (i32.load8_u (local.get $number)))
          (then
            (local.set $count (i32.add (local.get $count) (i32.const 1)))
            (local.set $multiple (local.get $number))
            (loop $multiples
              (i32.store8 (local.get $multiple) (i32.const 1))
              (local.set $multiple (i32.add (local.get $multiple) (local.get $number)))
              (br_if $multiples (i32.lt_u (local.get $multiple) (local.get $limit))))))
        (local.set $number (i32.add (local.get $number) (i32.const 1)))
        (br $numbers)))
    (local.get $count)))
