/* QEMU's `virt` machine has only RAM, so its first part stands in for flash. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 4M
  RAM (rwx) : ORIGIN = 0x80400000, LENGTH = 128K
}

ENTRY(_start)

/* QEMU's loader fills .data and clears .bss. On a real board the start-up code must. */
SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > FLASH
  .stack (NOLOAD) : { . += 48K; __stack_top = .; } > RAM
  .data : { *(.data .data.* .sdata .sdata.*) } > RAM
  .bss : { *(.bss .bss.* .sbss .sbss.*) } > RAM
  /DISCARD/ : { *(.eh_frame) }
}
