//! Words what the static check finds for a pipeline as the fault that the executor would have met.

use crate::{Access, AccessKind, Fault, FaultKind, Invocation, Location};
use kernel_ir::Kernel;
use kernel_ir::check::{BadIndex, Hazard, Race, Touch};

impl Fault {
    /// The fault that workgroup 0 of this kernel is certain to have.
    pub fn of_hazard(kernel: &Kernel, hazard: Hazard) -> Self {
        let invocation = |local_index| Invocation { workgroup: [0; 3], local_index };
        let kind_of = |touch: Touch| if touch.writes { AccessKind::Write } else { AccessKind::Read };
        let (kind, location, lane) = match hazard {
            Hazard::Race(Race { memory, byte, earlier, later }) => {
                let element = kernel.memories[memory.index()].element_at(byte);
                let location = Location::new(kernel, earlier.location);
                let earlier = Access { kind: kind_of(earlier), location, invocation: invocation(earlier.lane) };
                (FaultKind::Race { element, access: kind_of(later), earlier }, later.location, later.lane)
            }
            Hazard::BadIndex(BadIndex { location, lane, message, unchecked, .. }) => {
                (FaultKind::BadIndex { message, unchecked }, location, lane)
            }
        };
        Self {
            kernel: kernel.name.clone(),
            kind,
            location: Location::new(kernel, location),
            invocation: invocation(lane),
        }
    }
}
