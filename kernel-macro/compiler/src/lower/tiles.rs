//! Lowers the intrinsics of tiles to the IR's portable operations.
//!
//! A tile's value is a private memory that is written once. A variable that holds a tile is another, which is reached
//! only by copying it whole, or as the sums of a product.

use super::layout::{Layout, Shape};
use super::value::{Place, Pointer, Value};
use super::{Flow, Lowering};
use crate::error::{Error, Result, refuse};
use crate::items::Program;
use crate::types::Ty;
use kernel_ir::tile::{Element, MAX_BANDS, MAX_SLOTS, MAX_TILE_SIDE, TILE_SIDE_UNIT, TileOp, TileShape};
use kernel_ir::{Address, Memory, MemoryId, Op, Operand, Scalar, Space};
use proc_macro2::Span;

/// The shape that the generic arguments `T, R, C` name. No columns stand for one value in each row.
pub fn tile_shape(program: &Program, arguments: &[Ty], span: Span) -> Result<TileShape> {
    let [ty, Ty::Const(rows), Ty::Const(columns), ..] = arguments else {
        return Err(Error::internal(span, "a tile has no shape"));
    };
    let name = if let Ty::Adt(id, _) = ty { program.library_name(*id) } else { None };
    let element = match (name, &Layout::of(program, ty, span)?.shape) {
        (Some("f16"), _) => Element::F16,
        (Some("bf16"), _) => Element::Bf16,
        (_, Shape::Scalar(cell)) => Element::Scalar(*cell),
        _ => return Err(Error::invalid(span, format!("a tile holds numbers, not `{}`", ty.describe(program)))),
    };
    let [rows, columns] = [rows, columns].map(|&side| u32::try_from(side).unwrap_or(u32::MAX));
    let nearest = |side: u32| side.clamp(1, MAX_TILE_SIDE).next_multiple_of(TILE_SIDE_UNIT);
    if nearest(rows) != rows || (columns > 0 && nearest(columns) != columns) {
        let [wrong, right] = [[rows, columns], [nearest(rows), nearest(columns)]]
            .map(|[down, across]| if columns > 0 { format!("{down}×{across}") } else { format!("{down} rows") });
        refuse!(
            span,
            "each side of a tile is a multiple of {TILE_SIDE_UNIT} up to {MAX_TILE_SIDE}, so {wrong} does not fit: {right} would, \
             and it may reach past the edge of a matrix"
        );
    }
    Ok(TileShape { rows, columns, element, stages: 1 })
}

fn portable_op(name: &str) -> Option<TileOp> {
    Some(match name {
        "tile_fill" => TileOp::Fill,
        "tile_load" => TileOp::Load,
        "tile_store" => TileOp::Store,
        "tile_product" => TileOp::Product,
        "tile_copy_window" => TileOp::CopyWindow,
        "tile_copy_run" => TileOp::CopyRun,
        "tile_commit" => TileOp::Commit,
        "tile_acquire" => TileOp::Acquire,
        "tile_await" => TileOp::Await,
        "tile_release" => TileOp::Release,
        "tile_end" => TileOp::End,
        _ => return None,
    })
}

fn whole(memory: MemoryId) -> Address {
    Address::new(memory, 0u32)
}

/// The places and the scalars in some arguments, each in order.
#[derive(Default)]
struct Parts {
    places: Vec<Place>,
    operands: Vec<Operand>,
    /// Whether one is the result of a panic, so that the operation does not matter.
    is_absent: bool,
}

impl Parts {
    fn of(arguments: &[Value]) -> Self {
        let mut parts = Self::default();
        arguments.iter().for_each(|argument| parts.add(argument));
        parts
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Scalar(operand) => self.operands.push(*operand),
            Value::Fields(fields) => fields.iter().for_each(|field| self.add(field)),
            Value::Reference(pointer) => self.places.push(pointer.place.clone()),
            Value::Tile(memory) => self.places.push(Place::Tile(*memory)),
            Value::Callable(_) | Value::Text(_) | Value::Absent => self.is_absent = true,
        }
    }
}

impl Lowering<'_> {
    /// A private memory with room for a tile in any workgroup that can hold it.
    pub fn add_tile(&mut self, shape: TileShape, name: &str) -> MemoryId {
        let slots = (MAX_BANDS * (shape.columns / 2).max(2)).min(MAX_SLOTS);
        self.add_tile_memory(shape, name, Space::Private { bytes: slots * shape.element.bytes() })
    }

    fn add_tile_memory(&mut self, shape: TileShape, name: &str, space: Space) -> MemoryId {
        let (name, location, element_bytes) = (name.to_owned(), self.location(), shape.element.bytes());
        let unit = element_bytes.min(4);
        self.kernel.add_memory(Memory {
            name,
            location,
            space,
            unit,
            element_bytes,
            shape: Vec::new(),
            tile: Some(shape),
        })
    }

    pub fn assign_tile(&mut self, to: MemoryId, from: MemoryId) {
        self.emit_tile_op(TileOp::Assign, vec![whole(to), whole(from)], Vec::new());
    }

    /// The value that a variable has now.
    pub fn load_tile(&mut self, variable: MemoryId) -> Value {
        let value = self.add_tile(self.kernel.tile(variable), "");
        self.assign_tile(value, variable);
        Value::Tile(value)
    }

    fn emit_tile_op(&mut self, op: TileOp, addresses: Vec<Address>, operands: Vec<Operand>) {
        self.emit(Op::Tile { op, addresses, operands, results: Vec::new() });
    }

    pub fn tile_intrinsic(&mut self, name: &str, tys: &[Ty], arguments: &[Value]) -> Flow<Value> {
        let (span, Parts { places, operands, is_absent }) = (self.position.span, Parts::of(arguments));
        Ok(match (name, &places[..]) {
            _ if is_absent => Value::Absent,
            ("tile_is_in_loop", _) => Operand::from(!self.loops.is_empty()).into(),
            ("tile_new", _) => Value::Tile(self.add_tile(tile_shape(self.program, tys, span)?, "")),
            ("tile_slot", &[Place::Tile(memory)]) => {
                let (slot, element) = (self.low_word(operands[0]), self.layout(&tys[0])?);
                Pointer::from(self.element(&Place::Memory(whole(memory)), slot, true.into(), &element)?).into()
            }
            ("tile_exchange", &[Place::Tile(to), Place::Tile(from)]) => {
                let bits = operands[0].constant().map_or(0, |bits| bits.bits as u8);
                self.emit_tile_op(TileOp::Exchange(bits), vec![whole(to), whole(from)], Vec::new());
                Value::Absent
            }
            ("tile_panel", _) => {
                let shape = tile_shape(self.program, tys, span)?;
                if shape.columns == 0 {
                    refuse!(span, "a window or a gather cannot have no columns");
                }
                let space = Space::Shared { bytes: shape.stage_bytes(), racy: false };
                Pointer::from(Place::Memory(whole(self.add_tile_memory(shape, "panel", space)))).into()
            }
            ("tile_stage", [Place::Memory(panel)]) => {
                Pointer::from(Place::Memory(Address::new(panel.memory, operands[0]))).into()
            }
            ("tile_begin", _) => {
                let results = vec![self.kernel.add_value(Scalar::U32), self.kernel.add_value(Scalar::U32)];
                self.with_addresses(&places, Vec::new(), &mut |this, addresses| {
                    this.emit(Op::Tile {
                        op: TileOp::Begin,
                        addresses,
                        operands: operands.clone(),
                        results: results.clone(),
                    });
                    Ok(())
                })?;
                Value::Fields(results.into_iter().map(|result| Operand::from(result).into()).collect())
            }
            _ => {
                let op =
                    portable_op(name).ok_or_else(|| Error::internal(span, format!("`{name}` has no such form")))?;
                self.with_addresses(&places, Vec::new(), &mut |this, addresses| {
                    this.require_writable(&addresses[0])?;
                    this.emit_tile_op(op, addresses, operands.clone());
                    Ok(())
                })?;
                Value::Absent
            }
        })
    }

    /// Runs `emit` for each way that the places can turn out, with the addresses `found` so far and then theirs.
    fn with_addresses(
        &mut self,
        places: &[Place],
        mut found: Vec<Address>,
        emit: &mut dyn FnMut(&mut Self, Vec<Address>) -> Flow<()>,
    ) -> Flow<()> {
        let [place, rest @ ..] = places else { return emit(self, found) };
        found.push(match place {
            Place::Tile(memory) => whole(*memory),
            Place::Memory(address) => match self.kernel.memories[address.memory.index()].space {
                Space::Buffer { .. } | Space::Shared { .. } => *address,
                _ => refuse!(
                    self.position.span,
                    "a matrix must be in a buffer or in `shared()` memory, not in a local array"
                ),
            },
            Place::Choice(selector, choices) => {
                return self.dispatch(*selector, choices, |this, choice| {
                    this.with_addresses(&[std::slice::from_ref(choice), rest].concat(), found.clone(), emit)
                });
            }
            Place::Fixed(Value::Absent) => return Ok(()),
            _ => return Err(Error::invalid(self.position.span, "this adds to a tile that is not mutable").into()),
        });
        self.with_addresses(rest, found, emit)
    }
}
