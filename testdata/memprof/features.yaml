---
HeapProfileRecords:
  - GUID: foo.llvm.123
    AllocSites:
      - Callstack:
          - { Function: foo, LineOffset: 4000000000, Column: 4000000000, IsInlineFrame: true }
          - { Function: 0xdb956436e78dd5fa, LineOffset: 0x10, Column: 010, IsInlineFrame: no }
        MemInfoBlock:
          AllocCount: 1
          TotalSize: 99
          TotalLifetime: 300000
      - Callstack: []
        MemInfoBlock: {}
    CallSites:
      - Frames:
          - { Function: 0x1, LineOffset: 1, Column: 1, IsInlineFrame: false }
        CalleeGuids: [a,b,c,d,e,f,g,h,i,j,0x1,0x2]
      - Frames: []
  - GUID: 0x5
  - GUID: 0x1
    CallSites: []
DataAccessProfiles:
  SampledRecords:
    - Symbol: zed.llvm.5
      AccessCount: 5
      Locations:
        - FileName: a/b.h
          Line: 3
        - FileName: b.h
    - Hash: 77
      AccessCount: 6
    - Symbol: abc.__uniq.12.part.3
      AccessCount: 1
    - Symbol: .str.1
      AccessCount: 1
    - Hash: 7
      AccessCount: 9
  KnownColdSymbols: [ z, y.cold, 'a b:', '12' ]
  KnownColdStrHashes: [ 999, 1, 18446744073709551614,18446744073709551613,18446744073709551612 ]
...
