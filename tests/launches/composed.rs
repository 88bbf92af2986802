//! The examples that build on kernel-std, and kernel-std inside an app.

#![expect(dead_code, reason = "nothing calls the examples' `main`")]

#[path = "../../examples/bfs/main.rs"]
mod bfs;
#[path = "../../examples/custom_scan.rs"]
mod custom_scan;
#[path = "../../examples/softmax.rs"]
mod softmax;

use kernel_core::Result;
use kernel_workspace::devices;
use std::collections::{BTreeMap, VecDeque};

fn parse(file: &[u8]) -> Result<Vec<[u64; 2]>, String> {
    bfs::edge_list::parse(file, |_, _| {})
}

fn search_on_host(edges: &[[u64; 2]], directed: bool, start: u64) -> Vec<(u64, u32)> {
    let (mut distances, mut queue) = (BTreeMap::from([(start, 0)]), VecDeque::from([start]));
    while let Some(node) = queue.pop_front() {
        let next = distances[&node] + 1;
        for &[from, to] in edges.iter().filter(|&&[from, to]| from == node || (to == node && !directed)) {
            let other = if from == node { to } else { from };
            distances.entry(other).or_insert_with(|| {
                queue.push_back(other);
                next
            });
        }
    }
    distances.into_iter().collect()
}

#[test]
fn the_search_finds_the_hosts_distances() {
    let mut random = fastrand::Rng::with_seed(3);
    let sparse: Vec<_> = (0..900).map(|_| [(); 2].map(|()| random.u64(..600) << 40)).collect();
    let chain: Vec<_> = (0..40).map(|node| [node, node + 1]).collect();
    for device in devices() {
        for (edges, directed) in [(&sparse[..], false), (&sparse, true), (&chain, true), (&[[5, 5], [1, 2]], false)] {
            let found = bfs::search(&device, edges, directed, edges[0][0]).unwrap();
            assert_eq!(found, search_on_host(edges, directed, edges[0][0]), "{device}");
        }
        assert_eq!(bfs::search(&device, &chain, false, 99).unwrap_err().to_string(), "no edge touches node 99");
    }
}

#[test]
fn an_edge_list_is_read_as_people_save_it() {
    let files = [
        "1 2\n2   30",
        "```csv\n1,2\n2,30\n```\n",
        "\u{feff}source,target\r\n1,2\r\n2,30\r\n,\r\n",
        "# Directed graph, from here to there\n# FromNodeId\tToNodeId\n1\t2\n\n2\t30 # the last\n",
        "# to from\n2 1\n30 2\n",
        "My graph\r\rA;B;Weight\r1;2;0,5\r2;30;1,5\r",
        ",Target,label,Source\n0,2,\"a, b\",1\n1,30,c,2\n",
        "\"1\", \"2\"\n'2', '30'\n",
        "Roads from here to there\n1,2\n2,30,0.5\n",
        "1 2 {}\n2 30 {'weight': 3} # 1 of 2\n",
        "#,source,target\n#1,1,2\n#2,2,30\n",
        "1.0|2.0\n2.000000000000000000e+00|3.000000000000000000e+01\n",
        "%%MatrixMarket matrix coordinate pattern general\n% size\n30 30 2\n1 2\n2 30\n",
    ];
    let utf16: Vec<_> = "\u{feff}from\tto\r\n1\t2\r\n2\t30\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in files.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        assert_eq!(parse(file), Ok(vec![[1, 2], [2, 30]]), "{}", String::from_utf8_lossy(file));
    }
}

#[test]
fn other_columns_may_hold_any_mark() {
    let notes =
        ["#ff0000", "50%", "% of it", "a|b", "a;b", "5,6,7", "http://x/#y", "# 3 4", "6\" pipe", "two\nlines", ""];
    for (separator, note) in [",", ";", "|", "\t"].into_iter().flat_map(|mark| notes.map(|note| (mark, note))) {
        let needs_quotes = note.contains(separator) || note.contains('\n');
        let note = if needs_quotes { format!("\"{note}\"") } else { note.to_owned() };
        let layouts = ["1~2~@\n2~30~@", "from~to~note\n1~2\n2~30~@\n", "note~from~to\n@~1~2\n# between\n@~2~30\n"];
        for file in layouts.map(|layout| layout.replace('~', separator).replace('@', &note)) {
            assert_eq!(parse(file.as_bytes()), Ok(vec![[1, 2], [2, 30]]), "{file}");
        }
    }
}

#[test]
fn a_line_that_is_no_edge_is_named() {
    let numbers = ["3", "3,", "x,4", "-3,4", "3.5,4", "1.000,4", "1.23457E+11,4", "#N/A,4", "from,to"];
    for line in numbers.into_iter().chain(["3,4,5,6", "1,000,4", "3;4", "3 4", "3,4,\"open"]) {
        let error = parse(format!("1,2\r\n\r\n{line}\r\n5,6\r\n").as_bytes()).unwrap_err();
        assert!(error.starts_with(&format!("line 3 is `{line}`")), "{error}");
    }
    // R numbers its rows in a column that has no header.
    for shifted in ["from to\n\"1\" 5 6\n", "note,from,to,kind\nroom,5,1,2,door\n", "note,from,to\n#f00,,2\nx,1,2"] {
        assert!(parse(shifted.as_bytes()).unwrap_err().starts_with("line 2 is"), "{shifted}");
    }
    assert!(parse(b"id,a,b\n0,1,2\n").unwrap_err().contains("`source` and `target`"));
    assert!(parse(b"source,target\n").unwrap_err().contains("no edges"));
}

#[test]
fn edges_between_names_are_not_dropped_in_silence() {
    let mut passed_over = Vec::new();
    let edges = bfs::edge_list::parse(b"from to\nann bo\n# cy di\nbo cy\n3 4", |number, _| passed_over.push(number));
    assert_eq!((edges, passed_over), (Ok(vec![[3, 4]]), vec![2, 4]));
}

#[test]
fn the_softmax_matches_the_hosts() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(4);
    for device in devices() {
        assert_eq!(softmax::softmax(&device, &[-900.0, f32::NEG_INFINITY, -900.0], 3)?, [0.5, 0.0, 0.5], "{device}");
        for columns in [1, 127, 128, 129, 1000] {
            let scores: Vec<_> = (0..3 * columns).map(|_| 500.0 + 10.0 * random.f32()).collect();
            let found = softmax::softmax(&device, &scores, columns)?;
            assert!(found.len() == scores.len() && softmax::worst_error(&scores, &found, columns) < 1e-5, "{device}");
        }
    }
    Ok(())
}

#[test]
fn the_running_average_matches_a_loop() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    let samples: Vec<_> = (0..20_001).map(|_| random.f32()).collect();
    for device in devices() {
        assert_eq!(
            custom_scan::running_average(&device, &[8.0, 8.0, 0.0, 0.0], 0.5)?,
            [4.0, 6.0, 3.0, 1.5],
            "{device}"
        );
        let found = custom_scan::running_average(&device, &samples, 0.99)?;
        assert!(found.len() == samples.len() && custom_scan::worst_error(&samples, &found, 0.99) < 1e-4, "{device}");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_library_call_is_recorded_into_an_apps_encoder() -> Result<()> {
    for app in crate::app::apps() {
        let (mut ones, mut counted) = (app.device.upload(&[1u32; 10_000])?, app.device.zeros(10_000)?);
        let mut encoder = app.encoder();
        app.device.record(&mut encoder, |recording| {
            kernel_std::inclusive_sum(recording, &ones, &mut counted)?;
            kernel_std::exclusive_sum(recording, &counted, &mut ones)
        })?;
        assert_eq!(counted.to_vec()?, [0; 10_000]);
        app.submit(encoder);
        assert_eq!(ones.to_vec()?, (0..10_000).map(|at| at * (at + 1) / 2).collect::<Vec<u32>>());
    }
    Ok(())
}
