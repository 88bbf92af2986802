//! Places shared memories, so that those whose lifetimes do not overlap share their bytes.
//!
//! Memories that share bytes become one memory, a region. Handing bytes on costs a barrier or two, and a region of
//! mixed types may lose its wide accesses. So large memories of one type always share, and the rest only when the kernel
//! would not fit otherwise.

use super::broadcasts::mailbox_bytes;
use super::lifetimes::{Lifetime, lifetimes};
use super::{Alignments, Uses, VECTOR_BYTES, memory_uses};
use crate::abi::{LaunchLayout, Target};
use crate::{BinaryOp, Kernel, MemoryId, Operand, Space, StatementId};
use std::ops::Range;

/// Sharing a smaller memory than this would not let a GPU keep more workgroups resident.
const LARGE_BYTES: u64 = 4 << 10;

/// The shared memory that a specialised kernel takes on a device that has `limit` bytes, which it may exceed.
pub fn shared_bytes(kernel: &Kernel, limit: u32) -> u64 {
    if !has_shared_memory(kernel) {
        return mailbox_footprint(kernel);
    }
    let alignments = Alignments::new(kernel, &Target::plain(LaunchLayout::plain(kernel)));
    plan(kernel, &alignments, limit).1
}

fn has_shared_memory(kernel: &Kernel) -> bool {
    kernel.memories.iter().any(|memory| matches!(memory.space, Space::Shared { .. }))
}

/// Where the kernel's shared memories have gone, but for those of tiles, which stay as they are.
pub(super) struct Placement {
    pub parts: Vec<Part>,
    /// The size of all regions, and of the mailbox that the kernel's broadcasts will need.
    pub bytes: u64,
}

/// The bytes of a region that were one shared memory.
pub(super) struct Part {
    pub region: MemoryId,
    pub bytes: Range<u32>,
    /// How the whole region is used.
    pub uses: Uses,
    /// If an earlier memory has had some of these bytes, the statement before which this one takes them over.
    pub takes_over: Option<StatementId>,
}

/// A shared memory that is being placed.
#[derive(Clone)]
struct Tenant {
    memory: usize,
    uses: Uses,
    lifetime: Lifetime,
    /// Its place among the memories that it may share with, or within its region once it has one.
    bytes: Range<u64>,
}

impl Tenant {
    fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    fn shares_with(&self, other: &Self) -> bool {
        self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end
    }
}

type Region = Vec<Tenant>;

/// The regions, and the bytes that they and the mailbox take.
fn plan(kernel: &Kernel, alignments: &Alignments, limit: u32) -> (Vec<Region>, u64) {
    let (uses, lifetimes) = (memory_uses(kernel, alignments), lifetimes(kernel));
    let tenant = |(memory, declared): (usize, &crate::Memory)| match declared.space {
        Space::Shared { bytes, .. } => {
            Some(Tenant { memory, uses: uses[memory], lifetime: lifetimes[memory]?, bytes: 0..whole_vectors(bytes) })
        }
        Space::Buffer { .. } | Space::Private { .. } => None,
    };
    let mut tenants: Vec<_> = kernel.memories.iter().enumerate().filter_map(tenant).collect();
    tenants.sort_by_key(|tenant| std::cmp::Reverse(tenant.size()));
    let mailbox = mailbox_footprint(kernel);
    let pack = |may_share| {
        let regions = pack(&tenants, may_share);
        let bytes = regions.iter().map(footprint).sum::<u64>() + mailbox;
        (regions, bytes)
    };
    let relaxed = pack(|a, b| a.uses == b.uses && a.size().min(b.size()) >= LARGE_BYTES);
    if relaxed.1 <= limit.into() { relaxed } else { pack(|a, b| kind(a.uses) == kind(b.uses)) }
}

pub(crate) fn mailbox_footprint(kernel: &Kernel) -> u64 {
    // A lone invocation broadcasts to nobody.
    let is_alone = kernel.fixed_workgroup_size() == Some([1; 3]);
    if is_alone { 0 } else { mailbox_bytes(kernel).next_multiple_of(VECTOR_BYTES).into() }
}

fn whole_vectors(bytes: u32) -> u64 {
    u64::from(bytes.max(1)).next_multiple_of(VECTOR_BYTES.into())
}

/// Memories of one kind can be one array in any shading language.
fn kind(uses: Uses) -> (Uses, bool, bool) {
    (uses.among(Uses::MATRICES), uses.has_words(), uses.any(Uses::INT64_ATOMICS))
}

fn region_bytes(region: &Region) -> u64 {
    region.iter().map(|tenant| tenant.bytes.end).max().unwrap_or(0)
}

fn footprint(region: &Region) -> u64 {
    let (_, has_words, has_int64_atomics) = kind(region[0].uses);
    region_bytes(region) * (u64::from(has_words) + u64::from(has_int64_atomics))
}

/// Puts each tenant, the largest first, at the lowest place that is free all through its lifetime.
fn pack(tenants: &[Tenant], may_share: fn(&Tenant, &Tenant) -> bool) -> Vec<Region> {
    let mut pools: Vec<Vec<Tenant>> = Vec::new();
    for tenant in tenants {
        let Some(pool) = pools.iter_mut().find(|pool| may_share(&pool[0], tenant)) else {
            pools.push(vec![tenant.clone()]);
            continue;
        };
        let mut start = 0;
        for live in pool.iter().filter(|other| other.lifetime.overlaps(tenant.lifetime)) {
            if live.bytes.start < start + tenant.size() {
                start = start.max(live.bytes.end);
            }
        }
        let position = pool.partition_point(|other| other.bytes.start <= start);
        pool.insert(position, Tenant { bytes: start..start + tenant.size(), ..tenant.clone() });
    }
    pools.into_iter().flat_map(split_into_regions).collect()
}

/// Cuts a pool, which is in order of place, wherever no tenant lies across the cut.
fn split_into_regions(pool: Vec<Tenant>) -> Vec<Region> {
    let (mut regions, mut current): (Vec<Region>, _) = (Vec::new(), 0..0);
    for tenant in pool {
        if tenant.bytes.start >= current.end {
            regions.push(Region::new());
            current = tenant.bytes.clone();
        }
        current.end = current.end.max(tenant.bytes.end);
        let bytes = tenant.bytes.start - current.start..tenant.bytes.end - current.start;
        regions.last_mut().expect("the first tenant starts a region").push(Tenant { bytes, ..tenant });
    }
    regions
}

/// Merges the memories of each region into its first. The others are left with no bytes and no access.
pub(super) fn place_shared(kernel: &mut Kernel, alignments: &Alignments, limit: u32) -> Placement {
    let (mut regions, bytes) = plan(kernel, alignments, limit);
    regions.iter_mut().for_each(|region| region.sort_by_key(|tenant| tenant.memory));
    regions.sort_by_key(|region| region[0].memory);
    let (mut parts, mut moves) = (Vec::new(), vec![None; kernel.memories.len()]);
    for region in &regions {
        let (id, mut uses) = (MemoryId(region[0].memory as u32), Uses::default());
        region.iter().for_each(|tenant| uses.add(tenant.uses));
        if let [_] = region[..] {
            let Space::Shared { bytes, .. } = kernel.memories[id.index()].space else { unreachable!("it is shared") };
            if kernel.memories[id.index()].tile.is_none() {
                parts.push(Part { region: id, bytes: 0..bytes, uses, takes_over: None });
            }
            continue;
        }
        let unit = region.iter().map(|tenant| kernel.memories[tenant.memory].unit).min().unwrap_or(1);
        for tenant in region {
            let bytes = tenant.bytes.start as u32..tenant.bytes.end as u32;
            let follows = |other: &Tenant| other.shares_with(tenant) && other.lifetime.end < tenant.lifetime.start;
            let takes_over = region.iter().any(follows).then_some(tenant.lifetime.first);
            let scale = kernel.memories[tenant.memory].unit / unit;
            moves[tenant.memory] = Some(Move { region: id, scale, offset: bytes.start / unit });
            parts.push(Part { region: id, bytes, uses, takes_over });
        }
        merge_declarations(kernel, region, unit);
    }
    if moves.iter().any(Option::is_some) {
        move_accesses(kernel, &moves);
    }
    Placement { parts, bytes }
}

/// How a memory's addresses become its region's.
#[derive(Clone, Copy)]
struct Move {
    region: MemoryId,
    /// The region's units in one of the memory's.
    scale: u32,
    offset: u32,
}

fn merge_declarations(kernel: &mut Kernel, region: &Region, unit: u32) {
    let (mut names, mut racy) = (Vec::new(), false);
    for tenant in region {
        let memory = &mut kernel.memories[tenant.memory];
        racy |= matches!(memory.space, Space::Shared { racy: true, .. });
        memory.space = Space::Shared { bytes: 0, racy: false };
        if !names.contains(&memory.name) {
            names.push(memory.name.clone());
        }
    }
    let merged = &mut kernel.memories[region[0].memory];
    merged.space = Space::Shared { bytes: region_bytes(region) as u32, racy };
    (merged.name, merged.unit, merged.element_bytes) = (names.join("_then_"), unit, unit);
    merged.shape.clear();
}

fn move_accesses(kernel: &mut Kernel, moves: &[Option<Move>]) {
    kernel.rewrite(|b, mut statement| {
        if let Some(address) = statement.op.address_mut()
            && let Some(Move { region, scale, offset }) = moves[address.memory.index()]
        {
            address.index = match address.index {
                index if scale == 1 => index,
                Operand::Constant(index) => BinaryOp::Multiply.apply(index, scale.into()).into(),
                index => b.binary(BinaryOp::Multiply, index, scale),
            };
            (address.memory, address.offset) = (region, address.offset.wrapping_mul(scale).wrapping_add(offset));
        }
        b.keep(statement);
    });
}
