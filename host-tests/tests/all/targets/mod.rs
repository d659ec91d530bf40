//! Each target against an independent assembler.

mod riscv;
