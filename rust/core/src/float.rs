//! The two floating-point types, behind one trait.

use fearless_simd::SimdFloatElement;

/// `f32` or `f64`.
pub trait Float: SimdFloatElement + bytemuck::Pod + Send + Sync {
    /// Zero.
    const ZERO: Self;
    /// The relative error of one rounding.
    const ROUNDING: f64;
    /// The number of stored bits in the significand.
    const FRACTION_BITS: u32;
    /// Whether this is `f32`.
    const SINGLE: bool;
    /// NumPy's name for the type.
    const NAME: &'static str;

    /// The nearest value of this type.
    fn of(value: f64) -> Self;
    /// The same value as an `f64`.
    fn f64(self) -> f64;
    /// The nearest value of another type.
    #[inline(always)]
    fn cast<U: Float>(self) -> U {
        U::of(self.f64())
    }
}

macro_rules! impl_float {
    ($type:ty, $name:literal) => {
        impl Float for $type {
            const ZERO: Self = 0.0;
            const ROUNDING: f64 = <$type>::EPSILON as f64 / 2.0;
            const FRACTION_BITS: u32 = <$type>::MANTISSA_DIGITS - 1;
            const SINGLE: bool = size_of::<$type>() == 4;
            const NAME: &'static str = $name;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $type
            }
            #[inline(always)]
            fn f64(self) -> f64 {
                self as f64
            }
        }
    };
}
impl_float!(f32, "float32");
impl_float!(f64, "float64");
