//! Random kernels do the same on the executor before and after legalisation. `KERNEL_FUZZ=first..last` runs other seeds.

use fastrand::Rng;
use kernel_cpu::{Bytes, FaultKind, Launch, Options, Outcome, Program, View};
use kernel_ir::abi::{Feature, GridMode, LaunchLayout, MatrixShape, Target};
use kernel_ir::random::{self, RaceFree, WORKGROUPS};
use kernel_ir::{CheckKind, Kernel, Op, Piece, Specialization, specialize, walk};

const SUBGROUP_SIZE: u32 = 8;

/// Runs the kernel and its legal IR for a random target. Gives the outcome and the buffers of each.
fn run_both(
    rng: &mut Rng,
    kernel: &Kernel,
    scalars: &[u64],
    contents: &[Vec<u8>],
    options: &Options,
) -> [(Outcome, Vec<Vec<u8>>); 2] {
    kernel_ir::verify_every_pass();
    let mut target = Target {
        features: Feature::ALL.to_vec(),
        // With no room, every memory that can share its bytes does.
        shared_bytes: if rng.bool() { 0 } else { 1 << 16 },
        verifies_uniformity: rng.bool(),
        has_cheap_exits: rng.bool(),
        has_calls: rng.u8(..4) > 0,
        untyped_memory: rng.bool(),
        ..Target::plain(LaunchLayout::plain(kernel))
    };
    target.layout.grid = [GridMode::Whole, GridMode::Split, GridMode::Folded][rng.usize(..3)];
    target.reports.print_bytes = 1 << 20;
    let view = |(buffer, bytes): (usize, &Vec<u8>)| View {
        buffer,
        byte_offset: 0,
        len: bytes.len() as u32 / kernel.memories[buffer].element_bytes,
    };
    let views: Vec<_> = contents.iter().enumerate().map(view).collect();
    let legal = Program::legalized(kernel.clone(), Some(SUBGROUP_SIZE), &target).unwrap();
    [Program::new(kernel.clone(), Some(SUBGROUP_SIZE)), legal].map(|program| {
        let mut contents = contents.to_vec();
        let buffers = &mut contents.iter_mut().map(|bytes| Bytes::Write(bytes)).collect::<Vec<_>>();
        (program.run(Launch { scalars, buffers, views: &views, workgroups: [WORKGROUPS, 1, 1] }, options), contents)
    })
}

#[test]
fn race_free_kernels_leave_the_same_bytes_and_gain_no_race() {
    let shapes = [MatrixShape::new([8; 3], true, false), MatrixShape::new([8; 3], false, false)];
    for seed in random::seeds(40) {
        let mut rng = Rng::with_seed(!seed);
        let RaceFree { kernel, views } = match seed % 2 {
            0 => random::for_memory(seed / 2, true),
            _ => random::for_collectives(seed / 2, (SUBGROUP_SIZE, SUBGROUP_SIZE), &shapes),
        };
        let contents: Vec<_> = views.iter().map(|view| (0..view.bytes).map(|_| rng.u8(..)).collect()).collect();
        let [expected, found] = run_both(&mut rng, &kernel, &[], &contents, &Options::default());
        assert_eq!((&expected.0.fault, &found.0.fault), (&None, &None), "seed {seed}");
        assert!(found == expected, "{kernel}\nseed {seed} differs");
    }
}

/// The IR lets a guard be false only after a failed check, which the generator does not always see to.
fn check_guards(kernel: &mut Kernel) {
    kernel.rewrite(|b, statement| {
        if let Some(address) = statement.op.address() {
            b.check(CheckKind::Bounds, address.guard, &[]);
        }
        b.keep(statement);
    });
}

/// Makes each message show its number and its arguments.
fn spell_out_messages(kernel: &mut Kernel) {
    walk(&kernel.body, &mut |statement| {
        if let Op::Check { message, arguments, .. } | Op::Print { message, arguments } = &statement.op {
            let argument =
                [Piece::Text(" ".to_owned()), Piece::Argument { spec: String::new(), bits: 64, half: false }];
            let pieces = &mut kernel.messages[message.index()].pieces;
            *pieces = vec![Piece::Text(message.0.to_string())];
            arguments.iter().for_each(|_| pieces.extend(argument.clone()));
            pieces.push(Piece::Text("\n".to_owned()));
        }
    });
}

#[test]
fn panics_and_prints_come_back_through_the_report_buffer() {
    let (mut panics, mut clean_runs) = (0, 0);
    for seed in random::seeds(300) {
        let mut rng = Rng::with_seed(!seed);
        let mut kernel = random::for_passes(seed);
        check_guards(&mut kernel);
        spell_out_messages(&mut kernel);
        let scalars: Vec<_> = kernel.parameters.iter().map(|it| random::edge_value(&mut rng, it.ty).bits).collect();
        let values = scalars.iter().zip(&kernel.parameters).filter(|(_, it)| it.specialize).map(|(&bits, _)| bits);
        let subgroup_sizes = Some((SUBGROUP_SIZE, SUBGROUP_SIZE));
        let settings =
            Specialization { values: values.collect(), subgroup_sizes, for_executor: true, ..Default::default() };
        let kernel = specialize(&kernel, &settings).unwrap();
        // These kernels may race, and may put a barrier where the static checks would not allow one.
        let is_alone = kernel.fixed_workgroup_size() == Some([1; 3]);
        if !is_alone && !kernel_ir::check::check(&kernel).is_empty() {
            continue;
        }
        let (contents, options) =
            ([(0..160).map(|_| rng.u8(..3)).collect()], Options { find_races: false, ..Options::default() });
        let [(expected, expected_bytes), (found, found_bytes)] =
            run_both(&mut rng, &kernel, &scalars, &contents, &options);

        let context = format!("{kernel}\nseed {seed}: {expected:?} became {found:?}");
        if expected.fault.is_some() {
            // Several invocations may panic, and any of them may be the one to report.
            let is_reported = found.fault.as_ref().is_some_and(|fault| {
                matches!(fault.kind, FaultKind::Panic { .. } | FaultKind::BadIndex { unchecked: false, .. })
            });
            assert!(is_reported && (!is_alone || found.fault == expected.fault), "{context}");
            panics += 1;
        } else {
            let lines = |outcome: &Outcome| {
                let mut lines: Vec<_> = outcome.output.lines().map(str::to_owned).collect();
                lines.sort_unstable();
                lines
            };
            assert!(found.fault.is_none() && found_bytes == expected_bytes, "{context}");
            assert!(found.dropped > 0 || lines(&found) == lines(&expected), "{context}");
            clean_runs += 1;
        }
    }
    assert!(panics > 0 && clean_runs > 0, "{panics} kernels panicked and {clean_runs} did not");
}
