//! Lowers checks.
//!
//! A failed check clears the invocation's `healthy` flag and goes on. Until then, each check notes its number and a
//! word or two in registers, without a branch. The note of the one that failed is written out when the kernel ends.

use super::health::Health;
use super::reporter::{NOTED_WORDS, PANIC_WORDS, Reporter, lay_out, words_in};
use super::selected::rewrite_selected;
use crate::abi::report::{Argument, Event};
use crate::{BinaryOp, Builder, Kernel, Op, Operand, Scalar, VariableId};

pub(super) fn lower_checks(kernel: &mut Kernel, reporter: &mut Reporter<'_>) {
    let mut health = Health::new(Some(reporter.healthy));
    let select = |op: &Op| {
        let health = health.advance(op);
        if let Op::Check { .. } = op { Some(health) } else { None }
    };
    rewrite_selected(kernel, select, |b, health, statement| {
        let Op::Check { condition, kind, message, ref arguments } = statement.op else {
            unreachable!("it was selected")
        };
        let kind = reporter.panic_kind(kind, message);
        let event = Event { location: statement.location, kind, message, arguments: Vec::new() };
        let healthy = health.read(b);
        match describe_noted(b, reporter, arguments) {
            Some((arguments, noted)) => note(b, reporter, healthy, Event { arguments, ..event }, &noted),
            None => report_at_once(b, reporter, (healthy, condition), event, arguments),
        }
        let still_healthy = b.and(healthy, condition);
        b.set(reporter.healthy, still_healthy);
    });
    if health.may_have_panicked {
        kernel.rebuild(|b, body| {
            b.set(reporter.healthy, true);
            b.keep_all(body);
            reporter.report_noted_panic(b);
        });
    }
}

/// How the host finds each argument of a noted check, and the arguments to note. `None` if they do not fit.
fn describe_noted(
    b: &Builder,
    reporter: &Reporter<'_>,
    arguments: &[Operand],
) -> Option<(Vec<Argument>, Vec<Operand>)> {
    let (mut described, mut noted, mut end) = (Vec::new(), Vec::new(), 0);
    for &argument in arguments {
        let ty = b.scalar(argument);
        if let Operand::Constant(constant) = argument {
            described.push(Argument::Known(constant));
        } else if let Some(at) = reporter.invariant_place(argument) {
            described.push(Argument::Recorded(ty, at));
        } else if end + words_in(ty) > NOTED_WORDS || ty == Scalar::F64 {
            // Taking an `f64` apart in registers would need 64-bit integers, which its device may lack.
            return None;
        } else {
            described.push(Argument::Recorded(ty, end));
            noted.push(argument);
            end += words_in(ty);
        }
    }
    Some((described, noted))
}

fn note(b: &mut Builder, reporter: &mut Reporter<'_>, healthy: Operand, event: Event, arguments: &[Operand]) {
    let number = reporter.add_event(event);
    set_if(b, healthy, reporter.noted_event, number);
    let mut words = Vec::new();
    for &argument in arguments {
        match b.scalar(argument).bits() {
            1 => words.push(b.convert(argument, Scalar::U32)),
            32 => words.push(b.bitcast(argument, Scalar::U32)),
            _ => {
                let high = b.binary(BinaryOp::ShiftRight, argument, 32u32);
                words.extend([b.convert(argument, Scalar::U32), b.convert(high, Scalar::U32)]);
            }
        }
    }
    for (position, word) in words.into_iter().enumerate() {
        set_if(b, healthy, reporter.noted_words[position], word);
    }
}

/// `healthy` is a value, or the constant `true`.
fn set_if(b: &mut Builder, healthy: Operand, variable: VariableId, mut word: Operand) {
    if let Operand::Value(_) = healthy {
        let old = b.get(variable);
        word = b.select(healthy, word, old);
    }
    b.set(variable, word);
}

fn report_at_once(
    b: &mut Builder,
    reporter: &mut Reporter<'_>,
    (healthy, condition): (Operand, Operand),
    event: Event,
    arguments: &[Operand],
) {
    let (arguments, payload, _) = lay_out(b, arguments, PANIC_WORDS);
    let (number, failed) = (reporter.add_event(Event { arguments, ..event }), b.not(condition));
    let is_first_failure = b.and(healthy, failed);
    b.if_then(is_first_failure, |b| reporter.claim_slot(b, |_, _| (number, payload)));
}
