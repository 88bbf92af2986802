// `Texture2d`, `StorageTexture2d` and their kin for three dimensions. The host fills in the fields, in this order.
// A GPU runs on after a panic, perhaps with fields of zero, so every coordinate is also clamped.

#[rust(crate::Channel)]
trait TextureChannel {}
impl TextureChannel for f32 {}
impl TextureChannel for u32 {}
impl TextureChannel for i32 {}

#[rust(crate::Texture2d, bare)]
#[derive(Clone, Copy)]
struct SampledTexture<T> { number: u32, width: usize, height: usize, last_level: usize }

#[rust(crate::StorageTexture2d, bare)]
#[derive(Clone, Copy)]
struct WrittenTexture<T> { number: u32, width: usize, height: usize, last_level: usize }

fn texel_within(at: [usize; 2], size: [usize; 2]) -> [usize; 2] {
    assert!((at[0] < size[0]) & (at[1] < size[1]), "texel {:?} is outside a texture of size {:?}", at, size);
    [raw_min(at[0], raw_max(size[0], 1) - 1), raw_min(at[1], raw_max(size[1], 1) - 1)]
}

impl<T> SampledTexture<T> {
    fn size(self, level: usize) -> [usize; 2] {
        assert!(level <= self.last_level, "there is no mip level {}: the texture's last is {}", level, self.last_level);
        let level = raw_min(level, self.last_level);
        [raw_max(self.width >> level, 1), raw_max(self.height >> level, 1)]
    }
    fn levels(self) -> usize {
        self.last_level + 1
    }
    fn load(self, at: [usize; 2], level: usize) -> [T; 4] {
        let at = texel_within(at, self.size(level));
        texture_load(self.number, at[0], at[1], raw_min(level, self.last_level))
    }
}

impl SampledTexture<f32> {
    fn sample(self, at: [f32; 2], level: f32) -> [f32; 4] {
        texture_sample(self.number, at[0], at[1], level)
    }
}

impl<T> WrittenTexture<T> {
    fn size(self) -> [usize; 2] {
        [self.width, self.height]
    }
    fn store(self, at: [usize; 2], texel: [T; 4]) {
        let at = texel_within(at, self.size());
        texture_store(self.number, at[0], at[1], texel[0], texel[1], texel[2], texel[3]);
    }
}

#[rust(crate::Texture3d, bare)]
#[derive(Clone, Copy)]
struct SampledVolume<T> { number: u32, width: usize, height: usize, depth: usize, last_level: usize }

#[rust(crate::StorageTexture3d, bare)]
#[derive(Clone, Copy)]
struct WrittenVolume<T> { number: u32, width: usize, height: usize, depth: usize, last_level: usize }

fn texel_within_volume(at: [usize; 3], size: [usize; 3]) -> [usize; 3] {
    let is_inside = (at[0] < size[0]) & (at[1] < size[1]) & (at[2] < size[2]);
    assert!(is_inside, "texel {:?} is outside a texture of size {:?}", at, size);
    [raw_min(at[0], raw_max(size[0], 1) - 1), raw_min(at[1], raw_max(size[1], 1) - 1), raw_min(at[2], raw_max(size[2], 1) - 1)]
}

impl<T> SampledVolume<T> {
    fn size(self, level: usize) -> [usize; 3] {
        assert!(level <= self.last_level, "there is no mip level {}: the texture's last is {}", level, self.last_level);
        let level = raw_min(level, self.last_level);
        [raw_max(self.width >> level, 1), raw_max(self.height >> level, 1), raw_max(self.depth >> level, 1)]
    }
    fn levels(self) -> usize {
        self.last_level + 1
    }
    fn load(self, at: [usize; 3], level: usize) -> [T; 4] {
        let at = texel_within_volume(at, self.size(level));
        texture_load_3d(self.number, at[0], at[1], at[2], raw_min(level, self.last_level))
    }
}

impl SampledVolume<f32> {
    fn sample(self, at: [f32; 3], level: f32) -> [f32; 4] {
        texture_sample_3d(self.number, at[0], at[1], at[2], level)
    }
}

impl<T> WrittenVolume<T> {
    fn size(self) -> [usize; 3] {
        [self.width, self.height, self.depth]
    }
    fn store(self, at: [usize; 3], texel: [T; 4]) {
        let at = texel_within_volume(at, self.size());
        texture_store_3d(self.number, at[0], at[1], at[2], texel[0], texel[1], texel[2], texel[3]);
    }
}
