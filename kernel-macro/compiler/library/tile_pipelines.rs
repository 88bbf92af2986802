// `kernel_core::tile`: panels in shared memory, their sources, and the loop that copies ahead.

// `cells` points at a stage of the panel's memory, and only the intrinsics can follow it.
#[rust(crate::tile::Panel)]
#[derive(Clone, Copy)]
struct Panel<T, const R: usize, const C: usize> { cells: &T, is_transposed: bool }

impl<T, const R: usize, const C: usize> Panel<T, R, C> {
    fn transposed(self) -> Panel<T, C, R> { Panel { cells: self.cells, is_transposed: !self.is_transposed } }
}

#[rust(crate::tile::Window)]
#[derive(Clone, Copy)]
struct TileWindow<T, const R: usize, const C: usize> { cells: &[T], window: (u32, u32, u32, u32, u32, bool) }

#[rust(crate::tile::Gather)]
struct TileGather<T, const R: usize, const C: usize, F> { cells: &[T], at: F }

#[rust(crate::tile::gather)]
fn tile_gather<T, const R: usize, const C: usize, F: Fn(usize, usize) -> Option<usize>>(cells: &[T], at: F) -> TileGather<T, R, C, F> {
    TileGather { cells, at }
}

#[rust(crate::tile::Sources)]
trait TileSources {
    type Panels;
    // A pointer to each panel's memory.
    type __Cells;
    fn __allocate() -> Self::__Cells;
    fn __stage(cells: Self::__Cells, stage: usize) -> Self::__Cells;
    fn __copy(self, to: Self::__Cells);
    fn __panels(cells: Self::__Cells) -> Self::Panels;
}

struct PanelCells<T>(&T);

impl<T, const R: usize, const C: usize> TileSources for TileWindow<T, R, C> {
    type Panels = Panel<T, R, C>;
    type __Cells = PanelCells<T>;
    fn __allocate() -> PanelCells<T> { PanelCells(tile_panel::<T, R, C>()) }
    fn __stage(cells: PanelCells<T>, stage: usize) -> PanelCells<T> { PanelCells(tile_stage(cells.0, stage as u32)) }
    fn __copy(self, to: PanelCells<T>) { tile_copy_window(to.0, self.cells, self.window); }
    fn __panels(cells: PanelCells<T>) -> Panel<T, R, C> { Panel { cells: cells.0, is_transposed: false } }
}

impl<T, const R: usize, const C: usize, F: Fn(usize, usize) -> Option<usize>> TileSources for TileGather<T, R, C, F> {
    type Panels = Panel<T, R, C>;
    type __Cells = PanelCells<T>;
    fn __allocate() -> PanelCells<T> { PanelCells(tile_panel::<T, R, C>()) }
    fn __stage(cells: PanelCells<T>, stage: usize) -> PanelCells<T> { PanelCells(tile_stage(cells.0, stage as u32)) }
    // The invocations take the runs in order, as they do those of a window.
    fn __copy(self, to: PanelCells<T>) {
        let (run, invocations, len) = (16 / size_of_type::<T>(), tile_invocations(), slice_len(self.cells));
        let (across, index) = (C / run, builtin_local_index());
        counted_loop(raw_divide(R * across + invocations - 1, invocations), |turn: usize| {
            let number = turn * invocations + index;
            let (row, column) = (raw_divide(number, across), raw_remainder(number, across) * run);
            if row < R {
                let at = (self.at)(row, column);
                let (is_inside, start) = (at.is_some(), at.unwrap_or(0));
                let fits = (len >= run) & (start <= len - run);
                assert!(fits | !is_inside, "a gather reads {} elements from index {}, but the len is {}", run, start, len);
                tile_copy_run(to.0, slice_part(self.cells, start, run), turn as u32, is_inside & fits);
            }
        });
    }
    fn __panels(cells: PanelCells<T>) -> Panel<T, R, C> { Panel { cells: cells.0, is_transposed: false } }
}

impl<A: TileSources, B: TileSources> TileSources for (A, B) {
    type Panels = (A::Panels, B::Panels);
    type __Cells = (A::__Cells, B::__Cells);
    fn __allocate() -> Self::__Cells { (A::__allocate(), B::__allocate()) }
    fn __stage(cells: Self::__Cells, stage: usize) -> Self::__Cells { (A::__stage(cells.0, stage), B::__stage(cells.1, stage)) }
    fn __copy(self, to: Self::__Cells) {
        self.0.__copy(to.0);
        self.1.__copy(to.1);
    }
    fn __panels(cells: Self::__Cells) -> Self::Panels { (A::__panels(cells.0), B::__panels(cells.1)) }
}

impl<A: TileSources, B: TileSources, C: TileSources> TileSources for (A, B, C) {
    type Panels = (A::Panels, B::Panels, C::Panels);
    type __Cells = (A::__Cells, B::__Cells, C::__Cells);
    fn __allocate() -> Self::__Cells { (A::__allocate(), B::__allocate(), C::__allocate()) }
    fn __stage(cells: Self::__Cells, stage: usize) -> Self::__Cells {
        (A::__stage(cells.0, stage), B::__stage(cells.1, stage), C::__stage(cells.2, stage))
    }
    fn __copy(self, to: Self::__Cells) {
        self.0.__copy(to.0);
        self.1.__copy(to.1);
        self.2.__copy(to.2);
    }
    fn __panels(cells: Self::__Cells) -> Self::Panels { (A::__panels(cells.0), B::__panels(cells.1), C::__panels(cells.2)) }
}

#[rust(crate::tile::pipeline)]
fn tile_pipeline<S: TileSources, F: FnMut(usize) -> S, W: FnMut(usize, S::Panels)>(steps: usize, mut fetch: F, mut work: W) {
    // A panic leaves no steps, so that every copy that starts is waited for.
    assert!(steps < 1 << 31, "a pipeline has fewer than 2^31 steps, not {}", steps);
    let (steps, cells) = (select(steps < 1 << 31, steps as u32, 0), S::__allocate());
    let (stages, ahead) = tile_begin(cells, steps);
    let first = raw_min(ahead, steps);
    counted_loop(first as usize, |step: usize| {
        fetch(step).__copy(S::__stage(cells, step));
        tile_commit(cells);
    });
    // Waits count groups of copies, so each step has a group, even an empty one.
    counted_loop((ahead - first) as usize, |_: usize| tile_commit(cells));
    counted_loop(steps as usize, |step: usize| {
        let (own, later) = (S::__stage(cells, raw_remainder(step as u32, stages) as usize), step as u32 + ahead);
        tile_acquire(own);
        if later < steps {
            fetch(later as usize).__copy(S::__stage(cells, raw_remainder(later, stages) as usize));
        }
        tile_commit(cells);
        tile_await(own);
        work(step, S::__panels(own));
        tile_release(cells);
    });
    tile_end(cells);
}

fn stage_once<S: TileSources>(source: S) -> S::Panels {
    if tile_is_in_loop() {
        compile_error::<()>(
            "`stage()` is in a loop, where it would overwrite a panel that may still be in use: call it before the loop, or use a `pipeline` of one step",
        );
    }
    let cells = S::__allocate();
    tile_begin(cells, 1);
    source.__copy(cells);
    tile_commit(cells);
    tile_acquire(cells);
    tile_await(cells);
    S::__panels(cells)
}

impl<T, const R: usize, const C: usize> TileWindow<T, R, C> {
    fn stage(self) -> Panel<T, R, C> { stage_once(self) }
}
impl<T, const R: usize, const C: usize, F> TileGather<T, R, C, F> {
    fn stage(self) -> Panel<T, R, C> { stage_once(self) }
}
