---
Probes:
  - Function Name:   start
    Linkage Name:    start
    CFG Hash:        0x1835B
    Counter Offset:  0x0
    Num Counters:    2
    File:            'src/probes.c'
    Line:            11
  - Function Name:   'probes.c:clamp'
    Linkage Name:    clamp
    CFG Hash:        0x1835C
    Counter Offset:  0x10
    Num Counters:    2
    File:            'src/include/clamp.h'
    Line:            1
...
