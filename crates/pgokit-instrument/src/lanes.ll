; Finding a lane, and moving to another. `lanes.rs` has the layout, and replaces the words in
; capitals. Two of those, before a function's type, become calling conventions that leave the
; caller's registers alone, so that a call that is seldom made costs the code around it nothing.
; The rare one saves the integer registers, and the quiet one the vector registers too.
;
; None of this may call the C library or need a relocation: it runs in signal handlers, in
; allocators, and before the program is loaded in full.

define i32 @pgokit.slot() alwaysinline nounwind {
  SCALED_STACK
  %slot = lshr i32 %scaled, SLOT_SHIFT
  ret i32 %slot
}

define ptr @pgokit.entry(ptr %state, i32 %slot) alwaysinline nounwind {
  %index = WIDEN i32 %slot to WORD
  %entry = getelementptr WORD, ptr %state, WORD %index
  ret ptr %entry
}

; The state, plus the offset of this thread's lane.
define ptr @pgokit.find() alwaysinline nounwind {
  %slot = call i32 @pgokit.slot()
  %state = call ptr @pgokit.state()
  %entry = call ptr @pgokit.entry(ptr %state, i32 %slot)
  %offset = load volatile WORD, ptr %entry
  %lane = getelementptr i8, ptr %state, WORD %offset
  ret ptr %lane
}

; Gives a slot the lane that was given out longest ago, and returns its offset.
define WORD @pgokit.move(ptr %state, i32 %slot) alwaysinline nounwind {
  %moves.at = getelementptr i8, ptr %state, i32 MOVES
  %before = load volatile WORD, ptr %moves.at
  %moves = add WORD %before, 1
  store volatile WORD %moves, ptr %moves.at
  %number = urem WORD %moves, LANES
  %offset = mul WORD %number, STRIDE
  %entry = call ptr @pgokit.entry(ptr %state, i32 %slot)
  store volatile WORD %offset, ptr %entry
  ret WORD %offset
}

declare ptr @llvm.stacksave.p0()

