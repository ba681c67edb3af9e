//! Unwinding a copy of a stack, by the tables that a panic would use. So it needs no frame pointers.
//!
//! The crates that do this need every register, and of a sleeping thread the kernel tells only two. A frame
//! that is found through another register is found here by a search instead, from the least size that its
//! function can have given it.

use crate::sched::StackCopy;
use crate::sys::{self, LoadedObject, Memory, Registers};
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, Register, RegisterRule,
    UnwindContext, UnwindSection, UnwindTableRow,
};
use gmp_core::tuning::STACK_FRAMES;
use std::cell::OnceCell;
use std::iter;

const IS_X86: bool = cfg!(target_arch = "x86_64");
const STACK: Register = if IS_X86 { gimli::X86_64::RSP } else { gimli::AArch64::SP };
const FRAME: Register = if IS_X86 { gimli::X86_64::RBP } else { gimli::AArch64::X29 };
const RETURN: Register = if IS_X86 { gimli::X86_64::RA } else { gimli::AArch64::X30 };

const WORD: usize = size_of::<usize>();
/// The alignment of the stack at a call.
const ALIGNMENT: usize = 16;
/// The bits above these may hold a signature.
const ADDRESS: usize = (1 << 48) - 1;
/// Within this, a function has saved its registers and made its frame.
const PROLOGUE_BYTES: usize = 64;
/// The frames that must follow from a guess for it to be believed.
const CONFIRMING_FRAMES: usize = 6;

/// It copies an object's tables when it first needs them.
#[derive(Default)]
pub(in crate::diagnostics) struct Unwinder(Option<Process>);

struct Process {
    memory: Memory,
    objects: Vec<(LoadedObject, OnceCell<Option<Tables>>)>,
}

struct Tables {
    bases: BaseAddresses,
    index: Vec<u8>,
    entries: Vec<u8>,
}

impl Unwinder {
    /// An address within each frame's current instruction, innermost first.
    pub fn unwind(&mut self, copy: &StackCopy) -> Vec<usize> {
        self.0 = self.0.take().or_else(Process::open);
        let caller = |registers: &Registers| self.0.as_ref()?.caller(*registers, copy);
        let frames = iter::successors(Some(copy.registers), caller);
        frames.take(STACK_FRAMES).map(|registers| registers.instruction).collect()
    }
}

impl Process {
    fn open() -> Option<Self> {
        let objects = sys::loaded_objects().into_iter().map(|it| (it, OnceCell::new())).collect();
        Some(Self { memory: Memory::open()?, objects })
    }

    fn object_at(&self, address: usize) -> Option<&(LoadedObject, OnceCell<Option<Tables>>)> {
        self.objects.iter().find(|(it, _)| it.code.iter().any(|code| code.contains(&address)))
    }

    /// How to undo the frame at `address`, and where its function starts.
    fn rules_at(&self, address: usize) -> Option<(UnwindTableRow<usize>, usize)> {
        let (object, tables) = self.object_at(address)?;
        let tables = tables.get_or_init(|| Tables::copy(object, &self.memory)).as_ref()?;
        let (bases, address) = (&tables.bases, address as u64);
        let index = EhFrameHdr::new(&tables.index, NativeEndian).parse(bases, WORD as u8).ok()?;
        let mut entries = EhFrame::new(&tables.entries, NativeEndian);
        entries.set_vendor(if IS_X86 { gimli::Vendor::Default } else { gimli::Vendor::AArch64 });
        let entry =
            index.table()?.fde_for_address(&entries, bases, address, EhFrame::cie_from_offset);
        let (entry, mut context) = (entry.ok()?, UnwindContext::new());
        let row = entry.unwind_info_for_address(&entries, bases, &mut context, address).ok()?;
        Some((row.clone(), entry.initial_address() as usize))
    }

    fn caller(&self, at: Registers, copy: &StackCopy) -> Option<Registers> {
        let (rules, function) = self.rules_at(at.instruction)?;
        let saved = |register, top: usize| match rules.register(register)? {
            RegisterRule::Offset(offset) => word(copy, top.checked_add_signed(offset as isize)?),
            _ => None,
        };
        let is_code = |address: usize| self.object_at(address & ADDRESS).is_some();
        let tops = |from: usize| {
            (from.next_multiple_of(ALIGNMENT)..=copy.registers.stack + copy.bytes.len())
                .step_by(ALIGNMENT)
        };
        let &CfaRule::RegisterAndOffset { register, offset } = rules.cfa() else { return None };
        // The stack pointer as it was before the call.
        let top = match (register, at.frame) {
            (STACK, _) => at.stack.checked_add_signed(offset as isize)?,
            (FRAME, Some(frame)) => frame.checked_add_signed(offset as isize)?,
            (FRAME, None) => {
                let found = tops(at.stack + self.least_frame(&rules, function))
                    .filter(|&top| saved(RETURN, top).is_some_and(is_code));
                // A frame whose size varies can hide a stale address, which soon leads nowhere.
                let leads_on = |&top: &usize| {
                    let guess = Registers { frame: top.checked_add_signed(-offset as isize), ..at };
                    let callers = iter::successors(Some(guess), |it| self.caller(*it, copy));
                    guess.frame.is_some()
                        && callers.take(CONFIRMING_FRAMES).count() == CONFIRMING_FRAMES
                };
                found.clone().take(STACK_FRAMES).find(leads_on).or_else(|| found.clone().next())?
            }
            _ => return None,
        };
        let (stack, frame, returns_to) = match saved(RETURN, top).or(at.link) {
            Some(returns_to) => (top, saved(FRAME, top).or(at.frame), returns_to),
            // A function that calls no other leaves its caller in the link register. The nearest frame
            // record leads to the caller of that.
            None if !IS_X86 && at == copy.registers => tops(top).find_map(|record| {
                let (frame, returns_to) = (word(copy, record)?, word(copy, record + WORD)?);
                let is_record =
                    frame > record && word(copy, frame).is_some() && is_code(returns_to);
                is_record.then_some((record + 2 * WORD, Some(frame), returns_to))
            })?,
            None => return None,
        };
        // The return address may be the first of another line or function.
        let instruction = (returns_to & ADDRESS).checked_sub(1)?;
        (stack >= at.stack && is_code(instruction)).then_some(Registers {
            instruction,
            stack,
            frame,
            link: None,
        })
    }

    /// The registers that a function has saved, and the room that it has taken with `sub rsp`. A search
    /// from any lower might find a return address that an earlier call has left behind.
    fn least_frame(&self, rules: &UnwindTableRow<usize>, function: usize) -> usize {
        let depth = |(_, rule): &(_, RegisterRule<usize>)| match *rule {
            RegisterRule::Offset(offset) => offset.unsigned_abs() as usize,
            _ => 0,
        };
        let prologue_end = (function + PROLOGUE_BYTES).min(rules.end_address() as usize);
        let code = self.memory.copy(function..prologue_end);
        let taken = (0..code.len()).filter(|_| IS_X86).map(|at| match code[at..] {
            [0x48, 0x83, 0xec, bytes @ ..0x80, ..] => usize::from(bytes),
            [0x48, 0x81, 0xec, a, b, c, 0, ..] => u32::from_le_bytes([a, b, c, 0]) as usize,
            _ => 0,
        });
        rules.registers().map(depth).max().unwrap_or(0) + taken.sum::<usize>()
    }
}

impl Tables {
    fn copy(object: &LoadedObject, memory: &Memory) -> Option<Self> {
        let place = object.unwind_index.clone()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(place.start as u64);
        let index = memory.copy(place);
        let header = EhFrameHdr::new(&index, NativeEndian).parse(&bases, WORD as u8).ok()?;
        let start = header.eh_frame_ptr().direct().ok()?;
        // Their length is not recorded, but they end with their segment at the latest.
        let end = object.segments.iter().find(|it| it.contains(&(start as usize)))?.end;
        let entries = memory.copy(start as usize..end);
        Some(Self { bases: bases.set_eh_frame(start), index, entries })
    }
}

fn word(copy: &StackCopy, address: usize) -> Option<usize> {
    let rest = copy.bytes.get(address.checked_sub(copy.registers.stack)?..)?;
    rest.first_chunk().copied().map(usize::from_ne_bytes)
}
