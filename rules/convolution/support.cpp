#include "convolution/support.hpp"

#include <algorithm>

namespace explain::convolution {
namespace {

using namespace precision;

// How a tensor must lie in memory.
enum Packing : uint8_t {
  any,
  planes,       // each channel of each image is one gapless block
  images,       // each image is, with the channels first
  images_last,  // the same with the channels last
  images_either,
  whole,  // no gaps at all, with the channels first
  whole_last,
};

enum Method : uint8_t { gemm, undilated_gemm, fft, tiled_fft, line_fft, winograd, nonfused_winograd };

struct Kernel {
  Direction direction;
  int algorithm;
  int axes;
  int32_t filter_format;
  Set precisions;
  Packing x, y;
  Method method = gemm;
};

constexpr Direction forward = Direction::forward;
constexpr Direction data = Direction::backward_data;
constexpr Direction filter = Direction::backward_filter;
constexpr int32_t nchw = CUDNN_TENSOR_NCHW;
constexpr int32_t nhwc = CUDNN_TENSOR_NHWC;
constexpr int32_t vectors = CUDNN_TENSOR_NCHW_VECT_C;
constexpr Set in_float = fp32 | half | bfloat16;
constexpr Set wide = in_float | fp64;
constexpr Set for_fft = fp32 | half;

constexpr Kernel kernels[] = {
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 2, nchw, real, any, any},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 2, nhwc, real, images_last, images_either},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 2, nhwc, int8, whole_last, whole_last,
     undilated_gemm},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 2, vectors, int8x4, any, whole, undilated_gemm},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 2, vectors, int8x32, any, any},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 3, nchw, wide, any, any},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 2, nchw, real, any, any},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 2, nhwc, real, images_last, images_either},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 2, nhwc, int8, whole_last, whole_last,
     undilated_gemm},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 2, vectors, int8x4, any, any, undilated_gemm},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 2, vectors, int8x32, any, any},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 3, nchw, wide, any, any},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 3, nhwc, in_float, images_last, images_last},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_GEMM, 2, nchw, wide, any, any},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT, 2, nchw, for_fft, planes, planes, fft},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, 2, nchw, for_fft | fp64, planes, planes, tiled_fft},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, 3, nchw, for_fft | fp64, planes, planes, tiled_fft},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, 2, nchw, for_fft, any, any, winograd},
    {forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, 2, nchw, real & ~fp64, any, any,
     nonfused_winograd},

    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, 2, nchw, real, any, images},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, 2, nhwc, real & ~fp64, images_last, images_last},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, 3, nchw, wide, any, images},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 2, nchw, real, any, images},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 2, nhwc, real & ~fp64, images_last, images_last},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 3, nchw, real, images, images},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 3, nhwc, real & ~fp64, images_last, images_last},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, 2, nchw, for_fft, planes, images, fft},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING, 2, nchw, for_fft | fp64, planes, images, tiled_fft},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING, 3, nchw, for_fft | fp64, planes, images, tiled_fft},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD, 2, nchw, for_fft, any, images, winograd},
    {data, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, 2, nchw, real & ~fp64, any, images,
     nonfused_winograd},

    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, 2, nchw, wide, images, any},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, 2, nhwc, in_float, images_last, images_last},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, 3, nchw, wide, any, any},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 2, nchw, real, images, any},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 2, nhwc, in_float, images_last, images_last},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 3, nchw, wide, any, any},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 3, nhwc, real & ~fp64, images_last, images_last},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, 2, nchw, for_fft, images, images, fft},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, 2, nchw, wide, images, any, undilated_gemm},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, 3, nchw, wide, whole, whole},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, 2, nchw, real & ~fp64, images, any,
     nonfused_winograd},
    {filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING, 2, nchw, for_fft | fp64, images, images, line_fft},
};

std::string format_name(int32_t format, int axes) {
  if (format == vectors) return "NCHW_VECT_C";
  return format == nhwc ? (axes == 3 ? "NDHWC" : "NHWC") : (axes == 3 ? "NCDHW" : "NCHW");
}

bool is_packed_from(const Tensor& tensor, int first_axis, bool channels_last) {
  const Dims packed = packed_strides(tensor.dims, channels_last);
  for (int axis = first_axis; axis < tensor.rank(); ++axis) {
    if (tensor.dims[axis] != 1 && tensor.strides[axis] != packed[axis]) return false;
  }
  return true;
}

bool meets(const Tensor& tensor, Packing packing) {
  if (packing == any) return true;
  if (packing == images_either) return is_packed_from(tensor, 1, false) || is_packed_from(tensor, 1, true);
  const int first_axis = packing == planes ? 2 : packing >= whole ? 0 : 1;
  return is_packed_from(tensor, first_axis, packing == images_last || packing == whole_last);
}

// Collects what one algorithm needs and one layer lacks.
class Survey {
 public:
  Survey(const Layer& layer, const Types& types) : layer_(layer), types_(types), axes_(layer.axes()) {}

  std::vector<Obstacle> run(int64_t algorithm, const Gpu* gpu) {
    for (const Kernel& kernel : kernels) {
      if (kernel.direction == layer_.direction && kernel.algorithm == algorithm) left_.push_back(&kernel);
    }
    if (left_.empty() || axes_.empty()) return {};
    if (left_[0]->method == winograd && gpu != nullptr && gpu->major >= 9) {
      return {{"a GPU older than Hopper",
               text("this one has compute capability {}.{}", gpu->major, gpu->minor),
               {}}};
    }
    if (narrow_by_precision() && narrow_by_rank() && narrow_by_filter()) {
      check_packing(layer_.x, left_[0]->x);
      check_packing(layer_.y, left_[0]->y);
      check_method(left_[0]->method);
    }
    return std::move(found_);
  }

 private:
  int rank() const { return static_cast<int>(axes_.size()); }

  // Keeps the kernels that `fits`, unless that leaves none.
  template <class Predicate>
  bool narrow(Predicate fits) {
    if (std::none_of(left_.begin(), left_.end(), fits)) return false;
    std::erase_if(left_, [&](const Kernel* kernel) { return !fits(kernel); });
    return true;
  }

  bool narrow_by_precision() {
    if (narrow([this](const Kernel* kernel) { return (kernel->precisions & types_.precision) != 0; }))
      return true;
    Set offered = 0;
    for (const Kernel* kernel : left_) offered |= kernel->precisions;
    found_.push_back({listed(names(offered), "or"),
                      "the data is " + join(names(types_.precision)),
                      {layer_.x.param, P::convDesc}});
    return false;
  }

  bool narrow_by_rank() {
    if (narrow([this](const Kernel* kernel) { return kernel->axes == rank(); })) return true;
    found_.push_back({"2 spatial axes",
                      text("{} has {}", layer_.x.text(), rank()),
                      {layer_.x.param, P::convDesc},
                      types_.precision == true_half
                          ? "set the convolution's `computeType` to CUDNN_DATA_FLOAT; the data stays half."
                          : "cast the data to half or float, and compute in float."});
    return false;
  }

  bool narrow_by_filter() {
    if (narrow([this](const Kernel* kernel) { return kernel->filter_format == layer_.w->format; }))
      return true;
    found_.push_back({text("{} in {}", layer_.w.text(), join(formats(), " or ")),
                      "it is " + format_name(layer_.w->format, rank()),
                      {layer_.w.param, layer_.x.param, P::convDesc},
                      one_layout(),
                      Obstacle::layout});
    return false;
  }

  std::vector<std::string> formats() const {
    std::vector<std::string> found;
    for (const Kernel& kernel : kernels) {
      if (kernel.direction == layer_.direction && kernel.algorithm == left_[0]->algorithm &&
          kernel.axes == rank() && (kernel.precisions & types_.precision) != 0) {
        found.push_back(format_name(kernel.filter_format, rank()));
      }
    }
    return found;
  }

  std::string one_layout() const {
    return text(
        "lay out {}, {} and {} alike and without gaps, as {}. cudnnTransformTensor converts a tensor.{}",
        layer_.x.symbol, layer_.w.symbol, layer_.y.symbol, join(formats(), " or "),
        types_.precision == true_half && formats().size() == 1 ? " Computing in float allows both layouts."
                                                               : "");
  }

  void check_packing(const Part& part, Packing packing) {
    if (part.counts_vectors()) {
      found_.push_back({part.text() + " in NCHW_VECT_C",
                        "it is " + part->layout(),
                        {part.param},
                        one_layout(),
                        Obstacle::layout});
    }
    if (!part.values || meets(*part.values, packing)) return;
    const bool is_last = packing == images_last || packing == whole_last;
    const std::string layout =
        packing == images_either ? "NHWC or NCHW" : format_name(is_last ? nhwc : nchw, rank());
    const bool has_gaps = !part->is_packed(false) && !part->is_packed(true);
    const char* where = !has_gaps           ? ""
                        : packing >= whole  ? " without gaps"
                        : packing == planes ? " without gaps inside a channel"
                                            : " without gaps inside an image";
    found_.push_back({text("{} in {}{}", part.text(), layout, where),
                      text("it {} {}", has_gaps ? "has" : "is", part->layout()),
                      {part.param, layer_.w.param},
                      one_layout(),
                      Obstacle::layout});
  }

  int64_t largest(int64_t Axis::*value) const {
    int64_t most = 0;
    for (const Axis& axis : axes_) most = std::max(most, axis.*value);
    return most;
  }

  std::string listing(int64_t Axis::*value) const {
    Dims values;
    for (const Axis& axis : axes_) values.push_back(axis.*value);
    return values.text();
  }

  template <class Predicate>
  bool any_axis(Predicate holds) const {
    return std::any_of(axes_.begin(), axes_.end(), holds);
  }

  void need_filter(bool is_met, const char* need) {
    if (!is_met) found_.push_back({need, "the filter is " + listing(&Axis::filter), {layer_.w.param}});
  }

  void need_stride(int64_t most) {
    if (largest(&Axis::stride) <= most) return;
    found_.push_back(
        {most == 1 ? "stride 1" : "stride 1 or 2", "the stride is " + listing(&Axis::stride), {P::convDesc}});
  }

  void need_no_dilation() {
    if (largest(&Axis::dilation) == 1) return;
    found_.push_back({"dilation 1",
                      "the dilation is " + listing(&Axis::dilation),
                      {P::convDesc},
                      "spread the filter out with zeros and use dilation 1, or cast the data to half."});
  }

  void need_small_padding() {
    if (!any_axis([](const Axis& axis) { return axis.pad >= axis.filter; })) return;
    found_.push_back(
        {"less padding than the filter's size",
         text("the padding is {} and the filter {}", listing(&Axis::pad), listing(&Axis::filter)),
         {P::convDesc, layer_.w.param}});
  }

  void need_whole_words(const Part& part) {
    constexpr int64_t lanes = 4;
    if (part->type == CUDNN_DATA_FLOAT || part->type == CUDNN_DATA_INT32 || part.channels() % lanes == 0)
      return;
    found_.push_back({"channel counts that are multiples of 4",
                      text("{} has {}", part.text(), part.channels()),
                      {part.param, layer_.w.param},
                      text("pad the channels of {} with zeros to {}, and the filter to match.", part.symbol,
                           multiply(part.channels() / lanes + 1, lanes))});
  }

  // These counts become dimensions of a kernel's grid.
  void need_within_grid(int64_t count, const char* noun, const Part& part) {
    constexpr int64_t most = 65535;
    if (count <= most) return;
    found_.push_back({text("at most {} {}", grouped(most), noun),
                      text("{} has {}", part.text(), grouped(count)),
                      {part.param},
                      text("To keep this one, split the {} into {} parts.", noun, (count - 1) / most + 1),
                      Obstacle::size});
  }

  void check_counts(Method method) {
    const bool sums_batch = layer_.direction == Direction::backward_filter;
    if (method != nonfused_winograd || sums_batch) need_within_grid(layer_.x->dims[0], "images", layer_.x);
    if (method == nonfused_winograd && sums_batch) return;
    need_within_grid(layer_.w->dims[1], "input channels of a group", layer_.w);
    need_within_grid(layer_.w->dims[0] / std::max<int64_t>(layer_.implied_groups(), 1),
                     "output channels of a group", layer_.w);
  }

  void check_fft() {
    constexpr int64_t longest = 256;
    for (const Axis& axis : axes_) {
      if (axis.padded_input() <= longest) continue;
      found_.push_back({text("a padded {} of at most {}", axis.name, longest),
                        text("{} has {} + 2*{}", layer_.x.text(), axis.input, axis.pad),
                        {layer_.x.param, P::convDesc}});
    }
  }

  void check_tiles() {
    const bool is_line = any_axis([](const Axis& axis) { return axis.filter == 1; });
    const int64_t size = largest(&Axis::filter);
    need_stride(rank() == 2 && !is_line ? 2 : 1);
    if (rank() == 3) return need_filter(size <= 16, "a filter of at most 16 along each axis");
    need_filter(size <= (is_line ? 256 : 32), "a filter of at most 32 x 32, or 256 x 1");
    if (types_.precision == fp64) need_filter(is_line, "a filter with a height or width of 1 for double");
  }

  void check_winograd(bool is_fused) {
    const auto is_square = [this](int64_t size) {
      return axes_[0].filter == size && axes_[1].filter == size;
    };
    if (is_fused) return need_filter(is_square(3), "a 3 x 3 filter");
    if (types_.precision == true_half) return need_filter(is_square(3), "a 3 x 3 filter to compute in half");
    need_filter(is_square(3) || is_square(5), "a 3 x 3 or 5 x 5 filter");
  }

  void check_line() {
    if (any_axis([](const Axis& axis) { return axis.output == 1 && axis.pad == 0; })) return;
    found_.push_back({"an axis without padding along which the output has size 1",
                      text("the output is {} at padding {}", listing(&Axis::output), listing(&Axis::pad)),
                      {layer_.y.param, P::convDesc}});
  }

  void check_method(Method method) {
    if (method == gemm) return;
    if (method == tiled_fft) check_tiles();
    if (method != tiled_fft && method != undilated_gemm) need_stride(1);
    need_no_dilation();
    if (method == fft) check_fft();
    if (method == line_fft) check_line();
    if (method == fft || method == tiled_fft || method == line_fft) need_small_padding();
    if (method == winograd || method == nonfused_winograd) check_winograd(method == winograd);
    if (method == fft || method == tiled_fft || method == nonfused_winograd) check_counts(method);
    if (types_.precision != int8) return;
    need_whole_words(layer_.x);
    need_whole_words(layer_.y);
  }

  const Layer& layer_;
  const Types& types_;
  std::vector<Axis> axes_;
  std::vector<const Kernel*> left_;
  std::vector<Obstacle> found_;
};

}  // namespace

bool is_implemented(Direction direction, int64_t algorithm) {
  return std::any_of(std::begin(kernels), std::end(kernels), [&](const Kernel& kernel) {
    return kernel.direction == direction && kernel.algorithm == algorithm;
  });
}

std::vector<Obstacle> obstacles(const Layer& layer, const Types& types, int64_t algorithm, const Gpu* gpu) {
  return Survey(layer, types).run(algorithm, gpu);
}

}  // namespace explain::convolution
