; The forms of IR that a reader could take for something else.
@"a \22table\22" = global [2 x i32] zeroinitializer
@.str = private unnamed_addr constant [12 x i8] c"label %x, (\00"
@__profn_a.c_f = private constant [5 x i8] c"a.c;f"
@__profn_a.c_g = private constant [5 x i8] c"a.c;g"

define internal i32 @f(i128 %wide, ptr %callback) personality ptr @personality !dbg !2 {
  call void @llvm.lifetime.start.p0(ptr %callback), !dbg !9
    #dbg_value(i128 %wide, !1, !DIExpression(), !9)
  switch i128 %wide, label %"the end" [
    i128 -5, label %1
    i128 7, label %split
  ], !dbg !4

1:                                                ; preds = %0
  call void @llvm.instrprof.increment(ptr @__profn_a.c_f, i64 -2, i32 3, i32 1), !dbg !5
  %2 = ptrtoint ptr %callback to i64, !dbg !5
  call void @llvm.instrprof.value.profile(ptr @__profn_a.c_f, i64 -2, i64 %2, i32 0, i32 0), !dbg !5
  %3 = invoke i32 (ptr, ...) %callback(ptr align 4 dereferenceable(8) @"a \22table\22", ptr @.str)
          to label %"the end" unwind label %pad, !dbg !5

split:                                            ; preds = %0
  call void @llvm.instrprof.increment(ptr @__profn_a.c_f, i64 -2, i32 3, i32 0), !dbg !4
  br label %"the end", !dbg !4

pad:                                              ; preds = %1
  %4 = landingpad { ptr, i32 }
          cleanup
  unreachable

"the end":                                        ; preds = %split, %1, %0
  %5 = phi i32 [ 0, %0 ], [ %3, %1 ], [ 1, %split ]
  %6 = icmp samesign ult i32 %5, 9, !dbg !6
  %7 = zext i1 %6 to i64
  call void @llvm.instrprof.increment.step(ptr @__profn_a.c_f, i64 -2, i32 3, i32 2, i64 %7), !dbg !6
  %8 = select i1 %6, i32 1, i32 2, !dbg !6
  tail call void @g(), !dbg !4
  ret i32 %8, !dbg !4
}

define internal void @g() {
entry:
  call void @llvm.instrprof.timestamp(ptr @__profn_a.c_g, i64 1, i32 2, i32 0)
  call void @llvm.instrprof.increment(ptr @__profn_a.c_g, i64 1, i32 2, i32 1)
  ret void
}

define void @without_counters() {
  ret void
}

!1 = !DIFile(filename: "a.c", directory: "/build", checksumkind: CSK_MD5, checksum: "0000000000000000000000000000012f")
!2 = distinct !DISubprogram(name: "f<T, line: 9>", scope: !3, file: !1, line: 10)
!3 = !DINamespace(name: "n", scope: null)
!4 = !DILocation(line: 11, column: 3, scope: !2)
!5 = !DILocation(line: 12, scope: !2)
!6 = !DILocation(line: 2, scope: !7, inlinedAt: !9)
!7 = distinct !DILexicalBlock(scope: !2, file: !8, line: 1)
!8 = !DIFile(filename: "b\5C.h", directory: "/build")
!9 = distinct !DILocation(line: 13, scope: !2)
