/* One segment that can be written and executed. The link defines START, and QEMU's loader clears .bss. */
ENTRY(_start)

PHDRS { all PT_LOAD FLAGS(7); }

SECTIONS {
  . = START;
  .text : { KEEP(*(.text.start)) *(.text .text.*) } :all
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } :all
  .data : ALIGN(64K) { *(.data .data.* .sdata .sdata.* .got .got.*) } :all
  .bss : { *(.bss .bss.* .sbss .sbss.* COMMON) . = ALIGN(16) + 64K; __stack_top = .; } :all
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
