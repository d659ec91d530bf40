/* The build script defines START and PAGE, and names the segment of the three lent regions.
   Data never shares a page with code: under QEMU a store to such a page is very slow. */

ENTRY(_start)

PHDRS {
  text PT_LOAD FLAGS(5);
  data PT_LOAD FLAGS(6);
}

SECTIONS {
  . = START;
  __program_start = .;
  .text : { KEEP(*(.text.reset)) KEEP(*(.text.start)) *(.text .text.*) } :text
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } :text

  .data : ALIGN(PAGE) { __ram_start = .; *(.data .data.* .sdata .sdata.* .got .got.*) } :data
  /* The loader clears this. */
  .bss : { *(.bss .bss.[!0-9]* .sbss .sbss.*) } :data

  /* `image!` gives these their sizes. The digit keeps its sections out of the rule above. */
  .jit (NOLOAD) : ALIGN(PAGE) {
    __jit_start = .;
    KEEP(*(.bss.0jit))
    __jit_end = .;
  } :LENT_SEGMENT
  .stack (NOLOAD) : ALIGN(PAGE) {
    __stack_bottom = .;
    KEEP(*(.bss.0stack))
    . = ALIGN(16);
    __stack_top = .;
  } :LENT_SEGMENT
  .heap (NOLOAD) : ALIGN(16) {
    __heap_start = .;
    KEEP(*(.bss.0heap))
    __heap_end = .;
  } :LENT_SEGMENT

  /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
