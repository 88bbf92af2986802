//! On random kernels, what the static checks say must be true, and the passes must not make a barrier look divergent.

use super::idioms::{count, start};
use super::launch::{Launch, random_settings, seeds};
use crate::*;
use fastrand::Rng;

fn finds(kernel: &Kernel, what: &str) -> bool {
    check::check(kernel).iter().any(|finding| finding.message.contains(what))
}

fn diverges(kernel: &Kernel) -> bool {
    finds(kernel, "only some invocations")
}

/// What each invocation of one workgroup does.
fn run_workgroup(kernel: &Kernel, mut launch: Launch) -> impl Iterator<Item = Vec<Op>> {
    (0..kernel.fixed_workgroup_size().unwrap()[0]).map(move |local| {
        launch.local = local;
        launch.run(kernel).expect("a generated kernel ends, and stays inside its memories")
    })
}

/// A random kernel with all but one of its barriers taken out, since among many there is nearly always a bad one.
fn with_one_barrier(seed: u64, rng: &mut Rng) -> Option<Kernel> {
    let mut kernel = random::for_passes(seed);
    let (kept, mut seen) = (rng.choice(0..count!(kernel, Op::Barrier))?, 0);
    walk_mut(&mut kernel.body, &mut |Statement { op, .. }| {
        if *op == Op::Barrier {
            if seen != kept {
                *op = Op::Assume(true.into());
            }
            seen += 1;
        }
    });
    Some(kernel)
}

#[test]
fn a_barrier_that_passes_is_reached_equally_often_by_all() {
    let (mut passed, mut refused) = (0, 0);
    for seed in seeds() {
        let mut rng = Rng::with_seed(!seed);
        let Some(original) = with_one_barrier(seed, &mut rng) else { continue };
        let mut simplified = original.clone();
        simplify(&mut simplified);
        if diverges(&simplified) {
            assert!(diverges(&original), "{original}\n{simplified}\nseed {seed}: simplifying made it look divergent");
            refused += 1;
            continue;
        }
        passed += 1;
        let settings = random_settings(&mut rng, &original);
        // A browser makes the same analysis of what is emitted.
        let specialized = specialize(&simplified, &settings).unwrap();
        assert!(
            !diverges(&specialized),
            "{simplified}\n{specialized}\nseed {seed}: specialising made it look divergent"
        );
        let launch = Launch::random(&mut rng, &original, &settings);
        let barriers = |effects: Vec<Op>| effects.iter().filter(|&effect| *effect == Op::Barrier).count();
        let counts: Vec<_> = run_workgroup(&simplified, launch).map(barriers).collect();
        assert!(counts.iter().all(|&count| count == counts[0]), "{simplified}\nseed {seed}: {counts:?}");
    }
    assert!(passed.min(refused) >= seeds().count() / 50, "{passed} passed and {refused} were refused");
}

#[test]
fn a_value_read_between_two_branches_stays_uniform() {
    let mut b = start(64);
    let (iterations, local) = (b.parameter("p", Scalar::U32, false), b.builtin(Builtin::LocalIndex));
    let (last, leads) = (b.variable("", 0u32), b.binary(BinaryOp::Less, local, 4u32));
    b.for_loop(iterations, |b, iteration, _| b.set(last, iteration));
    b.if_then(leads, |b| b.print(&[]));
    let last = b.get(last);
    b.if_then(leads, |b| b.print(&[last]));
    b.for_loop(last, |b, _, _| b.barrier());
    let kernel = b.simplified();
    assert!(!diverges(&kernel), "{kernel}");
}

#[test]
fn an_index_that_is_refused_does_panic() {
    let mut refused = 0;
    for seed in seeds() {
        let (mut kernel, mut rng) = (random::for_passes(seed), Rng::with_seed(!seed));
        simplify(&mut kernel);
        if !finds(&kernel, "in every launch") {
            continue;
        }
        refused += 1;
        let settings = random_settings(&mut rng, &kernel);
        let mut launch = Launch::random(&mut rng, &kernel, &settings);
        launch.workgroup = 0;
        let panics = run_workgroup(&kernel, launch).flatten().any(|effect| matches!(effect, Op::Check { .. }));
        assert!(panics, "{kernel}\nseed {seed}");
    }
    assert!(refused >= seeds().count() / 50, "{refused}");
}
