SECTIONS { .text.first : { *(.text.startup .text.startup.*) } } INSERT BEFORE .text;
