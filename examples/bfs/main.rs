//! Breadth-first search over a file of edges, with the frontier in a FIFO and each level's size left on the device.
//!
//! ```text
//! cargo run --release --example bfs -- edges.csv [START] [--directed]
//! ```
//!
//! It prints each node that can be reached with its distance from `START`, which is the file's first node if not given.

#[path = "../csv_rows/mod.rs"]
mod csv_rows;
pub mod edge_list;

use kernel_core::prelude::*;
use kernel_std::Fifo;
use kernel_std::blocks::Queue;
use std::error::Error;
use std::io::Write;

#[device]
const UNREACHED: u32 = u32::MAX;

/// How many levels are queued between checks for the end of the search. A level with no nodes costs almost nothing.
const LEVELS_AT_ONCE: u32 = 16;

/// Each invocation takes one node of this level, and adds to the next those neighbours that it is the first to reach.
#[kernel(workgroup_size = 64)]
fn expand(level: u32, starts: &[u32], neighbours: &[u32], distances: &[AtomicU32], mut frontier: Queue<'_, u32>) {
    // A pop never sees the pushes of its own launch, so the levels stay apart.
    let Some(node) = frontier.pop() else { return };
    for &neighbour in &neighbours[starts[node as usize] as usize..starts[node as usize + 1] as usize] {
        if distances[neighbour as usize].fetch_min(level + 1, Relaxed) == UNREACHED {
            assert!(frontier.push(neighbour), "the queue has room for every node");
        }
    }
}

/// Gives each node that `start` reaches, in order, with its distance.
pub fn search(
    device: &Device,
    edges: &[[u64; 2]],
    directed: bool,
    start: u64,
) -> Result<Vec<(u64, u32)>, Box<dyn Error>> {
    // Files number their nodes with gaps, so the kernel uses their positions in order.
    let mut nodes = edges.as_flattened().to_vec();
    nodes.sort_unstable();
    nodes.dedup();
    let position = |node| nodes.partition_point(|&other| other < node) as u32;
    let start = nodes.binary_search(&start).map_err(|_| format!("no edge touches node {start}"))?;
    let backwards = edges.iter().filter(|_| !directed).map(|&[from, to]| [to, from]);
    let mut arcs: Vec<_> = edges.iter().copied().chain(backwards).map(|ends| ends.map(position)).collect();
    arcs.sort_unstable();
    let starts: Vec<_> =
        (0..=nodes.len() as u32).map(|node| arcs.partition_point(|arc| arc[0] < node) as u32).collect();
    let neighbours: Vec<_> = arcs.iter().map(|arc| arc[1]).collect();

    let (starts, neighbours) = (device.upload(&starts)?, device.upload(&neighbours)?);
    let mut distances = device.upload(&vec![UNREACHED; nodes.len()])?;
    device.write(distances.slice_mut(start..=start), &[0])?;
    let mut frontier = Fifo::new(device, nodes.len())?;
    frontier.push(device, &device.upload(&[start as u32])?, &mut device.zeros(1)?)?;
    for level in 0.. {
        if level % LEVELS_AT_ONCE == 0 && frontier.len()? == 0 {
            break;
        }
        let (queue, len) = frontier.queue_and_len(device)?;
        device.dispatch_indirect(
            IndirectGrid::covering(len),
            expand(level, &starts, &neighbours, &mut distances, queue),
        )?;
    }
    Ok(nodes.into_iter().zip(distances.to_vec()?).filter(|&(_, distance)| distance != UNREACHED).collect())
}

fn command() -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "usage: bfs EDGES [START] [--directed]";
    let (flags, arguments): (Vec<_>, Vec<_>) =
        std::env::args_os().skip(1).partition(|argument| argument.to_string_lossy().starts_with("--"));
    let (path, start) = match &arguments[..] {
        _ if flags.iter().any(|flag| flag != "--directed") => return Err(USAGE.into()),
        [path] => (path, None),
        [path, start] => (path, Some(start.to_string_lossy().parse().map_err(|_| "START must be a node's number")?)),
        _ => return Err(USAGE.into()),
    };
    let note = |number, line: &str| eprintln!("line {number}, `{line}`, is taken for a heading: nodes are numbers");
    let edges = std::fs::read(path).map_err(|why| why.to_string()).and_then(|bytes| edge_list::parse(&bytes, note));
    let edges = edges.map_err(|why| format!("cannot read {}: {why}", path.display()))?;
    let (device, start) = (Device::new()?, start.unwrap_or(edges[0][0]));
    let reached = search(&device, &edges, !flags.is_empty(), start)?;

    eprintln!("{} edges; node {start} reaches {} nodes; searched on {device}", edges.len(), reached.len());
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    writeln!(out, "node,distance")?;
    reached.iter().try_for_each(|(node, distance)| writeln!(out, "{node},{distance}"))?;
    Ok(out.flush()?)
}

fn main() {
    if let Err(error) = command() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
