//! A launch that holds on to its buffers and images, so that it can be queued later.

use super::Launch;
use super::arguments::{Arguments, Few, ViewArgument};
use super::compiled::Compiled;
use super::image::ImageArgument;
use crate::storage::OwnedSpan;
use crate::texture::TextureView;
use kernel_ir::Scalar;
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) struct OwnedLaunch {
    compiled: &'static Compiled,
    scalars: SmallVec<[u64; 16]>,
    views: Few<OwnedView>,
    images: Vec<OwnedImage>,
    overwrites: bool,
    iteration_limit: Option<u32>,
    resident_workgroups: Option<u32>,
}

struct OwnedView {
    span: OwnedSpan,
    element_bytes: u32,
    writable: bool,
}

struct OwnedImage {
    view: Arc<TextureView>,
    parameter: usize,
    channel: Scalar,
    writable: bool,
}

impl OwnedLaunch {
    /// Copies a launch that has been checked.
    pub fn new(launch: &Launch<'_>) -> Self {
        let Arguments { scalars, views, images, overwrites, .. } = &launch.arguments;
        let view = |&ViewArgument { span, element_bytes, writable }| OwnedView {
            span: span.to_owned(),
            element_bytes,
            writable,
        };
        let image = |&ImageArgument { view, parameter, channel, writable }| OwnedImage {
            view: Arc::clone(view),
            parameter,
            channel,
            writable,
        };
        Self {
            compiled: launch.compiled,
            scalars: SmallVec::from_slice(scalars),
            views: views.iter().map(view).collect(),
            images: images.iter().map(image).collect(),
            overwrites: *overwrites,
            iteration_limit: launch.iteration_limit,
            resident_workgroups: launch.resident_workgroups,
        }
    }

    pub fn launch<'a>(&'a self) -> Launch<'a> {
        let view = |&OwnedView { ref span, element_bytes, writable }: &'a _| ViewArgument {
            span: span.span(),
            element_bytes,
            writable,
        };
        let image = |&OwnedImage { ref view, parameter, channel, writable }: &'a _| ImageArgument {
            view,
            parameter,
            channel,
            writable,
        };
        let arguments = Arguments {
            scalars: SmallVec::from_slice(&self.scalars),
            views: self.views.iter().map(view).collect(),
            images: self.images.iter().map(image).collect(),
            overwrites: self.overwrites,
            refusal: None,
        };
        Launch {
            compiled: self.compiled,
            arguments,
            iteration_limit: self.iteration_limit,
            resident_workgroups: self.resident_workgroups,
        }
    }
}
