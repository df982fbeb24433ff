; What the markers in `markers.ll` do. `markers.rs` adds `pgokit.count` and `pgokit.state`, and it
; and `lanes.rs` replace the words in capitals.
;
; A site is a 32-bit word in a lane, and starts at zero. Its upper half is the passes to skip
; before the next sample, and its lower half the samples taken. The test is on the whole word,
; since processors forward a 32-bit store to the next load faster than a 16-bit one.

; The empty assembly hides the parts of the address, which the code generator would otherwise keep
; in registers as well.
define ptr @pgokit.lane() alwaysinline nounwind {
  %found = call ptr @pgokit.find()
  %lane = call ptr asm "", "=r,0"(ptr %found) nounwind willreturn memory(none)
  ret ptr %lane
}

; Whether this pass through a site is a sample.
define i1 @pgokit.due(ptr %lane, i64 %offset) alwaysinline nounwind {
  %site = getelementptr i8, ptr %lane, i64 %offset
  %old = load i32, ptr %site
  %new = add i32 %old, -65536
  store i32 %new, ptr %site
  %due = icmp slt i32 %new, 0
  ret i1 %due
}

; Draws the gap to a site's next sample, which is the number of passes that this one stands for.
define i64 @pgokit.weight(ptr %lane, i64 %offset) alwaysinline nounwind {
  %site = getelementptr i8, ptr %lane, i64 %offset
  %gap = call RARE i64 @pgokit.draw(ptr ASIDE %site)
  ret i64 %gap
}

; Stirred whenever a site of any lane stops being cold, so that threads and runs which do the same
; work still sample different passes. A lost update does no harm.
@pgokit.noise = internal global i32 0, align 64

; Threads that share a lane may both find a site due. Only one of them gets to set the next gap and
; to stand for it, and the other's pass stands for itself.
define RARE i64 @pgokit.draw(ptr ASIDE %site) #0 {
start:
  %state = load volatile i32, ptr %site
  %samples = add i32 %state, 65536
  %is.alone = icmp ult i32 %samples, 65536
  br i1 %is.alone, label %alone, label %raced, !prof !0
raced:
  call RARE void @pgokit.leave(ptr ASIDE %site)
  ret i64 1

alone:
  %more = add i32 %state, 65537
  %beat = and i32 %state, 63
  %is.time = icmp eq i32 %beat, 0
  br i1 %is.time, label %look, label %choose, !prof !1
look:
  call RARE void @pgokit.look(ptr ASIDE %site)
  br label %choose
choose:
  %warm = sub i32 %samples, 256
  %is.cold = icmp slt i32 %warm, 0
  br i1 %is.cold, label %cold, label %hot
cold:
  store i32 %more, ptr %site
  ret i64 1

hot:
  %noise = load volatile i32, ptr @pgokit.noise
  %key = add i32 %noise, %samples
  %mixed = mul i32 %key, -1640531535
  %upper = lshr i32 %mixed, 16
  %folded = xor i32 %mixed, %upper
  %hash = mul i32 %folded, -2048144777
  %fraction = lshr i32 %hash, 16

  ; Skip a random number of passes below (samples - 256) / 32. The mean gap then grows as the
  ; square root of the passes.
  %scaled = mul i32 %fraction, %warm
  %skip = lshr i32 %scaled, 21

  ; A site with many samples goes round the upper half of the range, so its mean gap stays at
  ; about 750.
  %is.full = icmp eq i32 %more, 65536
  %low = select i1 %is.full, i32 32768, i32 %more
  %high = shl i32 %skip, 16
  %both = or i32 %high, %low
  %swap = cmpxchg ptr %site, i32 %state, i32 %both monotonic monotonic
  %won = extractvalue { i32, i1 } %swap, 1
  br i1 %won, label %drawn, label %raced, !prof !0
drawn:
  %gap.32 = add i32 %skip, 1
  %gap = zext i32 %gap.32 to i64
  ret i64 %gap
}

; Another thread passed this site during a sample. Moves to another lane, and makes sure that the
; site has a next sample.
define RARE void @pgokit.leave(ptr ASIDE %site) #0 {
start:
  %state = call ptr @pgokit.state()
  %slot = call i32 @pgokit.slot()
  %offset = call WORD @pgokit.move(ptr %state, i32 %slot)
  %owner.at = call ptr @pgokit.owner(ptr %state, WORD %offset)
  %self = add i32 %slot, 2
  store volatile i32 %self, ptr %owner.at

  %now = load volatile i32, ptr %site
  %is.due = icmp slt i32 %now, 0
  br i1 %is.due, label %reset, label %done
reset:
  %samples = and i32 %now, 65535
  cmpxchg ptr %site, i32 %now, i32 %samples monotonic monotonic
  br label %done
done:
  ret void
}

; The word that holds 2 more than the slot which last looked at a lane, or 0.
define ptr @pgokit.owner(ptr %state, WORD %offset) alwaysinline nounwind {
  %lane = getelementptr i8, ptr %state, WORD %offset
  %owner.at = getelementptr i8, ptr %lane, i32 FIRST
  ret ptr %owner.at
}

; The work of every 64th sample: stirs the noise, and leaves a lane that another stack is using.
;
; Which stacks share a slot depends on address randomisation. A seeded build therefore leaves a
; lane only after a race, which a deterministic program does not have.
define RARE void @pgokit.look(ptr ASIDE %site) #0 {
start:
  %slot = call i32 @pgokit.slot()
  %samples = load volatile i32, ptr %site
  %is.last = icmp eq i32 %samples, -65280
  br i1 %is.last, label %stir, label %stirred
stir:
  %address = ptrtoint ptr %site to i32
  %page = lshr i32 %address, 12
  %random = add i32 %page, %slot
  %old = load volatile i32, ptr @pgokit.noise
  %sum = add i32 %old, ENTROPY
  %product = mul i32 %sum, 747796405
  %new = add i32 %product, 1
  store volatile i32 %new, ptr @pgokit.noise
  br label %stirred
stirred:
  br i1 SEEDED, label %done, label %compare

compare:
  %state = call ptr @pgokit.state()
  %entry = call ptr @pgokit.entry(ptr %state, i32 %slot)
  %offset = load volatile WORD, ptr %entry
  %owner.at = call ptr @pgokit.owner(ptr %state, WORD %offset)
  %owner = load volatile i32, ptr %owner.at
  %self = add i32 %slot, 2
  ; The slots on either side are most likely the same stack.
  %above = add i32 %self, 1
  %distance = sub i32 %above, %owner
  %is.near = icmp ule i32 %distance, 2
  %is.free = icmp eq i32 %owner, 0
  %stays = or i1 %is.near, %is.free
  br i1 %stays, label %claim, label %move
move:
  %moved = call WORD @pgokit.move(ptr %state, i32 %slot)
  ; The caller's frame may be in the next slot.
  %next = add i32 %slot, 1
  %next.slot = and i32 %next, LAST_SLOT
  %next.entry = call ptr @pgokit.entry(ptr %state, i32 %next.slot)
  store volatile WORD %moved, ptr %next.entry
  %moved.at = call ptr @pgokit.owner(ptr %state, WORD %moved)
  br label %claim
claim:
  %claimed.at = phi ptr [ %owner.at, %compare ], [ %moved.at, %move ]
  store volatile i32 %self, ptr %claimed.at
  br label %done
done:
  ret void
}

; One update in a run of a bounded loop, which has now counted `total`, and not yet added `held` of
; that to the counter. Returns what it still holds, which is at most a 256th of the total.
define i64 @pgokit.hold(ptr %counter, i64 %held, i64 %total, i64 %weight) alwaysinline nounwind {
start:
  %most = lshr i64 %total, 8
  %is.over = icmp ugt i64 %held, %most
  br i1 %is.over, label %add, label %done
add:
  %amount = mul i64 %held, %weight
  call void @pgokit.count(ptr %counter, i64 %amount)
  br label %done
done:
  %kept = phi i64 [ %held, %start ], [ 0, %add ]
  ret i64 %kept
}

; Which of four sites samples a loop of more than 64 rounds: one for each factor of 16.
define i64 @pgokit.magnitude(i64 %rounds) alwaysinline nounwind {
  %zeros = call i64 @llvm.ctlz.i64(i64 %rounds, i1 false)
  %doublings = sub i64 57, %zeros
  %class = lshr i64 %doublings, 2
  %capped = call i64 @llvm.umin.i64(i64 %class, i64 3)
  ret i64 %capped
}

define void @pgokit.target(i64 %value, ptr %data, i32 %site, i64 %weight) alwaysinline nounwind {
  call RARE void @pgokit.record(i64 %value, ptr %data, i32 %site, i64 %weight)
  ret void
}

define void @pgokit.size(i64 %size, ptr %data, i32 %site, i64 %weight) alwaysinline nounwind {
  call RARE void @pgokit.record.size(i64 %size, ptr %data, i32 %site, i64 %weight)
  ret void
}

define RARE void @pgokit.record(i64 %value, ptr %data, i32 %site, i64 %weight) #0 {
  call void @__llvm_profile_instrument_target_value(i64 %value, ptr %data, i32 %site, i64 %weight)
  ret void
}

; The runtime has no weighted entry for sizes, so this puts a size in the runtime's bucket: itself
; up to 8 or if it is a power of two, 513 from there on, and else the power of two below, plus 1.
define RARE void @pgokit.record.size(i64 %size, ptr %data, i32 %site, i64 %weight) #0 {
  %capped = call i64 @llvm.umin.i64(i64 %size, i64 513)
  %odd = or i64 %capped, 1
  %zeros = call i64 @llvm.ctlz.i64(i64 %odd, i1 true)
  %power = lshr i64 -9223372036854775808, %zeros
  %above = add i64 %power, 1
  %rounded = call i64 @llvm.umin.i64(i64 %capped, i64 %above)
  %small = icmp ule i64 %size, 8
  %bucket = select i1 %small, i64 %size, i64 %rounded
  call void @__llvm_profile_instrument_target_value(i64 %bucket, ptr %data, i32 %site, i64 %weight)
  ret void
}

; The index of a block's address among `count` labels. `hints` is 1024 guesses, by address. A guess
; is checked before it is used, so threads may race to write them.
define i32 @pgokit.ordinal(ptr %label, ptr %labels, i32 %count, ptr %hints) alwaysinline nounwind {
  %index = call RARE i32 @pgokit.search(ptr %label, ptr %labels, i32 %count, ptr %hints)
  ret i32 %index
}

define RARE i32 @pgokit.search(ptr %label, ptr %labels, i32 %count, ptr %hints) #0 {
start:
  %address = ptrtoint ptr %label to i32
  %shifted = lshr i32 %address, 3
  %slot = and i32 %shifted, 1023
  %hint.at = getelementptr i32, ptr %hints, i32 %slot
  %hint = load atomic i32, ptr %hint.at monotonic, align 4
  %guess.at = getelementptr ptr, ptr %labels, i32 %hint
  %guess = load ptr, ptr %guess.at
  %right = icmp eq ptr %guess, %label
  br i1 %right, label %guessed, label %scan
guessed:
  ret i32 %hint
scan:
  %left = phi i32 [ %count, %start ], [ %index, %scan ]
  %index = sub i32 %left, 1
  %candidate.at = getelementptr ptr, ptr %labels, i32 %index
  %candidate = load ptr, ptr %candidate.at
  %same = icmp eq ptr %candidate, %label
  %first = icmp eq i32 %index, 0
  %stop = or i1 %same, %first
  br i1 %stop, label %found, label %scan
found:
  store atomic i32 %index, ptr %hint.at monotonic, align 4
  ret i32 %index
}

attributes #0 = { noinline nounwind uwtable }

!0 = !{!"branch_weights", i32 1000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 63}

declare void @__llvm_profile_instrument_target_value(i64, ptr, i32, i64)
declare i64 @llvm.umin.i64(i64, i64)
declare i64 @llvm.ctlz.i64(i64, i1)
