---
Probes:
  - Function Name:   main
    Linkage Name:    main
    CFG Hash:        0x4F2AD88132D40B7
    Counter Offset:  0x80
    Num Counters:    6
    File:            calls.c
    Line:            30
  - Function Name:   negate
    Linkage Name:    negate
    CFG Hash:        0xA4D0AD3EFFFFFFF
    Counter Offset:  0x0
    Num Counters:    1
    File:            calls.c
    Line:            9
  - Function Name:   'calls.c;twice'
    Linkage Name:    twice
    CFG Hash:        0xA4D0AD3EFFFFFFF
    Counter Offset:  0x8
    Num Counters:    1
    File:            calls.c
    Line:            7
  - Function Name:   'calls.c;square'
    Linkage Name:    square
    CFG Hash:        0xA4D0AD3EFFFFFFF
    Counter Offset:  0x10
    Num Counters:    1
    File:            calls.c
    Line:            8
  - Function Name:   never_called
    Linkage Name:    never_called
    CFG Hash:        0x550AA894FFFFFFF
    Counter Offset:  0x18
    Num Counters:    2
    File:            calls.c
    Line:            11
  - Function Name:   decide
    Linkage Name:    decide
    CFG Hash:        0xF9BAB17FC762862
    Counter Offset:  0x28
    Num Counters:    4
    File:            calls.c
    Line:            12
  - Function Name:   copy
    Linkage Name:    copy
    CFG Hash:        0xAB83CCDFFFFFFF
    Counter Offset:  0x48
    Num Counters:    1
    File:            calls.c
    Line:            17
  - Function Name:   classify
    Linkage Name:    classify
    CFG Hash:        0xF37FB86AE05189A
    Counter Offset:  0x50
    Num Counters:    6
    File:            calls.c
    Line:            22
...
