; What the markers in `markers.ll` do. `markers.rs` adds `pgokit.count`, and replaces RARE with a
; calling convention that leaves the caller's registers alone, so that a call that is seldom made
; costs the code around it nothing. ENTROPY becomes the user's seed, or else a part of an address
; that the system randomises.
;
; A site is a thread-local 32-bit word that starts at zero. Its upper half is the passes to skip
; before the next sample, and its lower half the samples taken. The test is on the whole word,
; since processors forward a 32-bit store to the next load faster than a 16-bit one.

; Whether this pass through a site is a sample.
define i1 @pgokit.due(ptr %site) alwaysinline nounwind {
  %old = load i32, ptr %site
  %new = add i32 %old, -65536
  store i32 %new, ptr %site
  %due = icmp slt i32 %new, 0
  ret i1 %due
}

; Draws the gap to a site's next sample, which is the number of passes that this one stands for.
define i64 @pgokit.weight(ptr %site) alwaysinline nounwind {
  %gap = call RARE i64 @pgokit.draw(ptr %site)
  ret i64 %gap
}

; Stirred whenever a site of any thread stops being cold, so that threads and runs which do the same
; work still sample different passes. A lost update does no harm.
@pgokit.noise = internal global i32 0, align 64

define RARE i64 @pgokit.draw(ptr %site) #0 {
start:
  %state = load i32, ptr %site
  %samples = and i32 %state, 65535
  %more = add i32 %samples, 1
  %is.cold = icmp ult i32 %samples, 256
  br i1 %is.cold, label %cold, label %hot

cold:
  store i32 %more, ptr %site
  %is.last = icmp eq i32 %more, 256
  br i1 %is.last, label %stir, label %exact
stir:
  %address = ptrtoint ptr %site to i64
  %page = lshr i64 %address, 12
  %page.32 = trunc i64 %page to i32
  %old = load atomic i32, ptr @pgokit.noise monotonic, align 4
  %sum = add i32 %old, ENTROPY
  %product = mul i32 %sum, 747796405
  %new = add i32 %product, 1
  store atomic i32 %new, ptr @pgokit.noise monotonic, align 4
  br label %exact
exact:
  ret i64 1

hot:
  %noise = load atomic i32, ptr @pgokit.noise monotonic, align 4
  %key = add i32 %noise, %samples
  %mixed = mul i32 %key, -1640531535
  %upper = lshr i32 %mixed, 16
  %folded = xor i32 %mixed, %upper
  %hash = mul i32 %folded, -2048144777
  %fraction = lshr i32 %hash, 16

  ; Skip a random number of passes below (samples - 256) / 32. The mean gap then grows as the
  ; square root of the passes.
  %warm = sub i32 %samples, 256
  %scaled = mul i32 %fraction, %warm
  %skip = lshr i32 %scaled, 21

  ; The top bit stays set, so a site with many samples goes round the upper half of the range, and
  ; its mean gap stays at about 750.
  %top = and i32 %samples, 32768
  %kept = or i32 %more, %top
  %low = and i32 %kept, 65535
  %high = shl i32 %skip, 16
  %both = or i32 %high, %low
  store i32 %both, ptr %site
  %gap.32 = add i32 %skip, 1
  %gap = zext i32 %gap.32 to i64
  ret i64 %gap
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

declare void @__llvm_profile_instrument_target_value(i64, ptr, i32, i64)
declare i64 @llvm.umin.i64(i64, i64)
declare i64 @llvm.ctlz.i64(i64, i1)
