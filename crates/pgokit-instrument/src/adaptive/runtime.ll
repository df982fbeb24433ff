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
define i64 @pgokit.weight(ptr %lane, i64 %offset, ptr %record) alwaysinline nounwind {
  %site = getelementptr i8, ptr %lane, i64 %offset
  %floor = RECORD
  %gap = call QUIET i64 @pgokit.draw(ptr ASIDE %site, ptr %floor)
  ret i64 %gap
}

; All of a check in one call: the weight of the segment that starts here, or 0 if it is not counted.
; `records.rs` has the form of the record.
;
; Before a tail call, LLVM 19 would restore registers that hold the arguments. A link-time optimiser
; would make such calls.
define i64 @pgokit.check(ptr %record, i1 %is.long, i64 %rounds) alwaysinline nounwind {
start:
  %own = RECORD
  br i1 %is.long, label %long, label %other
long:
  %long.weight = notail call LEAN i64 @pgokit.pass.long(ptr %own, i64 %rounds) SPARING
  ret i64 %long.weight
other:
  %weight = notail call LEAN i64 @pgokit.pass(ptr %own) SPARING
  ret i64 %weight
}

; The check before a loop of more than 64 rounds. It has four sites, one for each factor of 16.
define LEAN i64 @pgokit.pass.long(ptr %first, i64 %rounds) #1 {
  %zeros = call i64 @llvm.ctlz.i64(i64 %rounds, i1 true)
  %doublings = sub i64 57, %zeros
  %class = lshr i64 %doublings, 2
  %index = call i64 @llvm.umin.i64(i64 %class, i64 3)
  %record = getelementptr [2 x i32], ptr %first, i64 %index
  %weight = notail call LEAN i64 @pgokit.pass(ptr %record) SPARING
  ret i64 %weight
}

define LEAN i64 @pgokit.pass(ptr %record) #1 {
start:
  %lane = call ptr @pgokit.lane()
  %offset.32 = load i32, ptr %record
  %offset = zext i32 %offset.32 to i64
  %due = call i1 @pgokit.due(ptr %lane, i64 %offset)
  br i1 %due, label %sample, label %skip, !prof !1
skip:
  ret i64 0
sample:
  %weight = notail call LEAN i64 @pgokit.pass.due(ptr %record, ptr %lane) SPARING
  ret i64 %weight
}

; It is a function of its own, so that a pass which is no sample saves few registers.
define LEAN i64 @pgokit.pass.due(ptr %record, ptr %lane) #1 {
  %offset.32 = load i32, ptr %record
  %offset = zext i32 %offset.32 to i64
  %site = getelementptr i8, ptr %lane, i64 %offset
  %floor.at = getelementptr i32, ptr %record, i32 1
  %floor = call ptr @pgokit.follow(ptr %floor.at)
  %gap = call QUIET i64 @pgokit.draw(ptr ASIDE %site, ptr %floor)
  ret i64 %gap
}

; The address that a word holds the distance to.
define ptr @pgokit.follow(ptr %word) alwaysinline nounwind {
  %distance = load i32, ptr %word
  %target = getelementptr i8, ptr %word, i32 %distance
  ret ptr %target
}

; Whether a function that takes its weight from its caller runs uncounted: it has run often enough,
; and the caller is uncounted. Its first flag is 1 once it has, and its second counts the calls.
define i1 @pgokit.skips(ptr %flags, i64 %weight) alwaysinline nounwind {
  %is.warm = load i64, ptr %flags
  %skips = icmp ult i64 %weight, %is.warm
  ret i1 %skips
}

; The weight of such a function when it is counted.
define i64 @pgokit.inherit(ptr %flags, ptr %record, i64 %weight) alwaysinline nounwind {
start:
  %is.warm = load i64, ptr %flags
  %is.cold = icmp eq i64 %is.warm, 0
  br i1 %is.cold, label %cold, label %done, !prof !1
cold:
  %floor = RECORD
  call QUIET void @pgokit.warm(ptr ASIDE %floor)
  br label %done
done:
  %own = phi i64 [ %weight, %start ], [ 1, %cold ]
  ret i64 %own
}

; Counts one of its first 1,024 calls. The two flags come before that of its first floor.
;
; It must return nothing. In a function that saves no register and returns a value, LLVM 19 aligns
; the stack with a pop into a register that this convention should have kept.
define QUIET void @pgokit.warm(ptr ASIDE %floor) #0 {
start:
  %flag = call ptr @pgokit.follow(ptr %floor)
  %flags = getelementptr i64, ptr %flag, i32 -2
  %calls.at = getelementptr i64, ptr %flag, i32 -1
  %calls = load volatile i64, ptr %calls.at
  %more = add i64 %calls, 1
  store volatile i64 %more, ptr %calls.at
  %is.last = icmp uge i64 %more, 1024
  br i1 %is.last, label %last, label %exact
last:
  call QUIET void @pgokit.floor(ptr ASIDE %floor)
  store volatile i64 1, ptr %flags
  br label %exact
exact:
  ret void
}

; Adds a floor to the counters, and the floors that it names, unless this process has done so.
define QUIET void @pgokit.floor(ptr ASIDE %floor) #0 {
start:
  %flag = call ptr @pgokit.follow(ptr %floor)
  %was.added = load volatile i64, ptr %flag
  %is.new = icmp eq i64 %was.added, 0
  br i1 %is.new, label %new, label %done
new:
  store volatile i64 1, ptr %flag
  %length.at = getelementptr i32, ptr %floor, i32 1
  %length = load i32, ptr %length.at
  br label %next
next:
  %left = phi i32 [ %length, %new ], [ %fewer, %counter ], [ %fewer, %other ]
  %is.done = icmp eq i32 %left, 0
  br i1 %is.done, label %done, label %item
item:
  %fewer = sub i32 %left, 1
  %item.at = getelementptr [2 x i32], ptr %floor, i32 %left
  %target = call ptr @pgokit.follow(ptr %item.at)
  %amount.at = getelementptr i32, ptr %item.at, i32 1
  %amount.32 = load i32, ptr %amount.at
  %is.floor = icmp eq i32 %amount.32, 0
  br i1 %is.floor, label %other, label %counter
other:
  call QUIET void @pgokit.floor(ptr ASIDE %target)
  br label %next
counter:
  %amount = zext i32 %amount.32 to i64
  call void @pgokit.count(ptr %target, i64 %amount)
  br label %next
done:
  ret void
}

; Marks the start of a counted segment for `frequencies.rs`.
define void @pgokit.counting() alwaysinline nounwind {
  ret void
}

; Stirred whenever a site of any lane stops being cold, so that threads and runs which do the same
; work still sample different passes. A lost update does no harm.
@pgokit.noise = internal global i32 0, align 64

; Threads that share a lane may both find a site due. Only one of them gets to set the next gap and
; to stand for it, and the other's pass stands for itself.
define QUIET i64 @pgokit.draw(ptr ASIDE %site, ptr %floor) #0 {
start:
  %state = load volatile i32, ptr %site
  %samples = add i32 %state, 65536
  %is.alone = icmp ult i32 %samples, 65536
  br i1 %is.alone, label %alone, label %raced, !prof !0
raced:
  call QUIET void @pgokit.leave(ptr ASIDE %site)
  ret i64 1

alone:
  %more = add i32 %state, 65537
  %beat = and i32 %state, 63
  %is.time = icmp eq i32 %beat, 0
  br i1 %is.time, label %look, label %choose, !prof !1
look:
  call QUIET void @pgokit.look(ptr ASIDE %site, ptr %floor)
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
define QUIET void @pgokit.leave(ptr ASIDE %site) #0 {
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

; The work of every 64th sample: leaves a lane that another stack is using. Before a site skips its
; first pass, this also adds its floor and stirs the noise.
;
; Which stacks share a slot depends on address randomisation. A seeded build therefore leaves a
; lane only after a race, which a deterministic program does not have.
define QUIET void @pgokit.look(ptr ASIDE %site, ptr %floor) #0 {
start:
  %slot = call i32 @pgokit.slot()
  %samples = load volatile i32, ptr %site
  %is.last = icmp eq i32 %samples, -65280
  br i1 %is.last, label %stir, label %stirred
stir:
  call QUIET void @pgokit.floor(ptr ASIDE %floor)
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

define void @pgokit.target(i64 %value, ptr %data, i32 %site, i64 %weight) alwaysinline nounwind {
  call RARE void @pgokit.record(i64 %value, ptr %data, i32 %site, i64 %weight)
  ret void
}

define void @pgokit.size(i64 %size, ptr %data, i32 %site, i64 %weight) alwaysinline nounwind {
  call RARE void @pgokit.record.size(i64 %size, ptr %data, i32 %site, i64 %weight)
  ret void
}

; Recording a value costs as much as a hundred updates. From a weight of 8, one value in four is
; recorded, at random, and stands for the others. Returns the weight to give it, or 0.
define i64 @pgokit.thin(i64 %weight) alwaysinline nounwind {
start:
  %is.heavy = icmp uge i64 %weight, 8
  br i1 %is.heavy, label %heavy, label %light
light:
  ret i64 %weight
heavy:
  %lane = call ptr @pgokit.lane()
  %owner.at = getelementptr i8, ptr %lane, i32 FIRST
  %dice.at = getelementptr i32, ptr %owner.at, i32 1
  %old = load i32, ptr %dice.at
  %product = mul i32 %old, 747796405
  %dice = add i32 %product, -1403630843
  store i32 %dice, ptr %dice.at
  %is.chosen = icmp ult i32 %dice, 1073741824
  %more = shl i64 %weight, 2
  %own = select i1 %is.chosen, i64 %more, i64 0
  ret i64 %own
}

define RARE void @pgokit.record(i64 %value, ptr %data, i32 %site, i64 %given) #0 {
start:
  %weight = call i64 @pgokit.thin(i64 %given)
  %is.skipped = icmp eq i64 %weight, 0
  br i1 %is.skipped, label %done, label %record
record:
  call void @__llvm_profile_instrument_target_value(i64 %value, ptr %data, i32 %site, i64 %weight)
  br label %done
done:
  ret void
}

; The runtime has no weighted entry for sizes, so this puts a size in the runtime's bucket: itself
; up to 8 or if it is a power of two, 513 from there on, and else the power of two below, plus 1.
define RARE void @pgokit.record.size(i64 %size, ptr %data, i32 %site, i64 %given) #0 {
start:
  %weight = call i64 @pgokit.thin(i64 %given)
  %is.skipped = icmp eq i64 %weight, 0
  br i1 %is.skipped, label %done, label %record
done:
  ret void
record:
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

; The helpers use no vector registers, so that those of the caller are safe whatever their width.
attributes #0 = { noinline nounwind noimplicitfloat uwtable }
attributes #1 = { noinline nounwind noimplicitfloat uwtable SPARING BASELINE }

!0 = !{!"branch_weights", i32 1000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 63}

declare void @__llvm_profile_instrument_target_value(i64, ptr, i32, i64)
declare i64 @llvm.umin.i64(i64, i64)
declare i64 @llvm.ctlz.i64(i64, i1)
