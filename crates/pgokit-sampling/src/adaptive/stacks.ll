; `stacks.rs` replaces the words in capitals.

define DEFINITION(ptr %attributes, WORD %size) #0 {
start:
  %total.at = alloca WORD
  store WORD 0, ptr %total.at
  %error = call i32 @REAL(ptr %attributes, WORD %size)
  %walked = call i32 @dl_iterate_phdr(ptr @pgokit.storage, ptr %total.at)
  %total = load WORD, ptr %total.at
  %eighth = lshr WORD %size, 3
  %matters = icmp ugt WORD %total, %eighth
  %accepted = icmp eq i32 %error, 0
  %both = and i1 %matters, %accepted
  br i1 %both, label %pad, label %done
pad:
  %generous = add WORD %total, 65535
  %pages = and WORD %generous, -65536
  %padded = add WORD %size, %pages
  %again = call i32 @REAL(ptr %attributes, WORD %padded)
  br label %done
done:
  ret i32 %error
}

; Adds the size of one loaded object's PT_TLS segment to the total.
define i32 @pgokit.storage(ptr %info, WORD %info.size, ptr %total.at) #0 {
start:
  %headers.at = getelementptr ptr, ptr %info, i32 2
  %headers = load ptr, ptr %headers.at
  %count.at = getelementptr ptr, ptr %info, i32 3
  %count.16 = load i16, ptr %count.at
  %count = zext i16 %count.16 to i32
  br label %test
test:
  %index = phi i32 [ 0, %start ], [ %next, %header ], [ %next, %add ]
  %more = icmp ult i32 %index, %count
  br i1 %more, label %header, label %done
header:
  %next = add i32 %index, 1
  %type.at = getelementptr [HEADER_SIZE x i8], ptr %headers, i32 %index
  %type = load i32, ptr %type.at
  %thread.local = icmp eq i32 %type, 7
  br i1 %thread.local, label %add, label %test
add:
  %size.at = getelementptr i8, ptr %type.at, i32 SIZE_OFFSET
  %size = load WORD, ptr %size.at
  %old = load WORD, ptr %total.at
  %new = add WORD %old, %size
  store WORD %new, ptr %total.at
  br label %test
done:
  ret i32 0
}

; On AArch64, the target of an indirect call may need a landing pad.
attributes #0 = { nounwind uwtable "branch-target-enforcement" }

declare i32 @REAL(ptr, WORD)
declare i32 @dl_iterate_phdr(ptr, ptr)
