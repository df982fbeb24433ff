; Stand-ins for counting, which the optimiser must keep in place but can otherwise ignore: they
; touch none of the program's memory, and add nothing to the cost of inlining a function.
; `runtime.ll` says what each does.

declare void @pgokit.count(ptr, i64) #0
declare void @pgokit.target(i64, ptr, i32, i64) #0
declare void @pgokit.size(i64, ptr, i32, i64) #0
declare i64 @pgokit.hold(ptr, i64, i64, i64) #0
declare i1 @pgokit.due(ptr, i64) #0
declare i64 @pgokit.weight(ptr, i64, ptr) #0
declare i64 @pgokit.check(ptr, i1, i64) #0
declare i1 @pgokit.skips(ptr, i64) #0
declare i64 @pgokit.inherit(ptr, ptr, i64) #0
declare void @pgokit.counting() #0
declare i32 @pgokit.ordinal(ptr, ptr, i32, ptr) #0
; It may be removed if nothing uses it, but not moved past a sample.
declare ptr @pgokit.lane() nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: read)

attributes #0 = {
  nocallback nofree nomerge nosync nounwind willreturn memory(inaccessiblemem: readwrite)
  "call-inline-cost"="0"
}

; Replaces the callee of an invoke, so that the inliner removes the invoke and its edge.
define void @pgokit.nothing(i64, ptr, i32) alwaysinline nounwind {
  ret void
}

; The linker copies only declarations that are used.
define void @pgokit.anchor(ptr %p) {
  store [12 x ptr] [
    ptr @pgokit.count, ptr @pgokit.target, ptr @pgokit.size, ptr @pgokit.due, ptr @pgokit.weight,
    ptr @pgokit.ordinal, ptr @pgokit.lane, ptr @pgokit.hold, ptr @pgokit.check,
    ptr @pgokit.skips, ptr @pgokit.inherit, ptr @pgokit.counting
  ], ptr %p
  ret void
}
