#include "kernels/number_scan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <string_view>

#include "base/text.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/number_scan.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stampede::HWY_NAMESPACE {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr double kUnconverted = std::numeric_limits<double>::quiet_NaN();
constexpr std::uint64_t kEachByte = 0x0101010101010101;
constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr std::size_t kMaxNumberLength = 3 * kWord;

/// The state of a SIMD conversion, one number for each 64-bit lane. No branch depends on a number's length or sign,
/// which are unpredictable.
struct NumberBatch {
    static constexpr std::size_t kSize = 128;
    template <class T>
    using Slots = std::array<T, kSize>;

    HWY_INLINE void load_text(std::size_t slot, const char* text, TextRange number) {
        const auto range = std::bit_cast<std::uint64_t>(number);
        std::memcpy(&heads[2 * slot], text + static_cast<std::uint32_t>(range), 2 * kWord);
        ranges[slot] = range;
    }

    // Uninitialized, since a batch may be constructed for every row.
    HWY_ALIGN_MAX std::array<std::uint64_t, 2 * kSize> heads;  ///< The first two words of each text.
    HWY_ALIGN_MAX Slots<std::uint64_t> tails;                  ///< The third, if any text has one.
    HWY_ALIGN_MAX Slots<std::uint64_t> ranges;                 ///< The bytes of a `TextRange`.
    HWY_ALIGN_MAX Slots<std::uint64_t> lengths;
    HWY_ALIGN_MAX std::array<Slots<std::uint64_t>, 2> digits;
    HWY_ALIGN_MAX Slots<std::uint64_t> marks;      ///< The position of the decimal mark, or 16.
    HWY_ALIGN_MAX Slots<std::uint64_t> signs;      ///< 1 after a minus.
    HWY_ALIGN_MAX Slots<std::uint64_t> exponents;  ///< Decimal, in two's complement.
    HWY_ALIGN_MAX Slots<double> divisors;
};

#if HWY_TARGET == HWY_SCALAR

/// Without 128-bit vectors, every number takes the scalar path.
template <bool kHasExponents>
bool convert(const char* /*text*/, NumberBatch& /*batch*/, std::size_t count, char /*decimal*/, double* values) {
    std::fill_n(values, count, kUnconverted);
    return count == 0;
}

#else

using Words = hn::CappedTag<std::uint64_t, 8>;
using Bytes = hn::Repartition<std::uint8_t, Words>;
using Reals = hn::Rebind<double, Words>;
using Word = hn::Vec<Words>;

constexpr std::uint64_t kMaxExactExponent = 22;

HWY_INLINE hn::Vec<Bytes> as_bytes(Word word) {
    return hn::BitCast(Bytes(), word);
}

HWY_INLINE Word as_words(hn::Vec<Bytes> bytes) {
    return hn::BitCast(Words(), bytes);
}

HWY_INLINE Word broadcast(std::uint64_t value) {
    return hn::Set(Words(), value);
}

HWY_INLINE Word load(const NumberBatch::Slots<std::uint64_t>& slots, std::size_t slot) {
    return hn::Load(Words(), &slots[slot]);
}

/// One word of each number's text with '0' subtracted, so that a digit is its value, and with zeros past the end.
HWY_INLINE Word extract_digits(Word text, std::size_t word, Word length) {
    const Bytes d;
    const auto low_bytes = hn::And(hn::Iota(d, 0), hn::Set(d, kWord));
    const auto positions = as_bytes(broadcast(0x0706050403020100 + word * kWord * kEachByte));
    const hn::RebindToSigned<Bytes> di;
    const auto is_in_range =
        hn::Lt(hn::BitCast(di, positions), hn::BitCast(di, hn::TableLookupBytes(as_bytes(length), low_bytes)));
    const auto digits = hn::Xor(text, broadcast('0' * kEachByte));
    return as_words(hn::IfThenElseZero(hn::RebindMask(d, is_in_range), as_bytes(digits)));
}

/// A mask of the bytes before the first that equals `mark`; of all, if none does.
HWY_INLINE Word mask_bytes_before(Word word, std::uint8_t mark) {
    const Word marks = as_words(hn::VecFromMask(Bytes(), hn::Eq(as_bytes(word), hn::Set(Bytes(), mark))));
    return hn::AndNot(marks, hn::Sub(marks, broadcast(1)));
}

HWY_INLINE Word select_bits(Word mask, Word if_set, Word if_clear) {
    return hn::Or(hn::And(mask, if_set), hn::AndNot(mask, if_clear));
}

/// The value of eight decimal digits. Adjacent digits are combined in groups of two, four and eight.
HWY_INLINE hn::Vec<Reals> parse_eight_digits(Word digits) {
    const hn::Repartition<std::uint16_t, Words> d16;
    const hn::Repartition<std::uint32_t, Words> d32;
    const auto twos = hn::ShiftRight<8>(hn::Mul(hn::BitCast(d16, digits), hn::Set(d16, (10 << 8) + 1)));
    const auto fours = hn::ShiftRight<16>(hn::Mul(hn::BitCast(d32, twos), hn::Set(d32, (100 << 16) + 1)));
    const auto eights =
        hn::Add(hn::MulEven(fours, hn::Set(d32, 10'000)), hn::ShiftRight<32>(hn::BitCast(Words(), fours)));
    const auto bias = hn::Set(Reals(), 0x1p52);  // With this exponent, the low bits of a double are an integer.
    return hn::Sub(hn::Or(hn::BitCast(Reals(), eights), bias), bias);
}

/// 10^exponent, which is exact up to `kMaxExactExponent`.
HWY_INLINE hn::Vec<Reals> compute_power_of_ten(Word exponent) {
    const Reals d;
    const auto get_factor = [&](std::uint64_t bit, double factor) HWY_ATTR {
        return hn::IfThenElse(hn::RebindMask(d, hn::TestBit(exponent, broadcast(bit))), hn::Set(d, factor),
                              hn::Set(d, 1));
    };
    return hn::Mul(hn::Mul(hn::Mul(get_factor(1, 1e1), get_factor(2, 1e2)), get_factor(16, 1e16)),
                   hn::Mul(get_factor(4, 1e4), get_factor(8, 1e8)));
}

/// Stores the first 15 digits in two words, without sign or decimal mark, and the position of the mark. Returns the
/// lengths.
HWY_INLINE Word align_digits(NumberBatch& batch, std::size_t slot, char decimal) {
    const Words d;
    const auto mark = static_cast<std::uint8_t>(decimal ^ '0');
    const Word range = load(batch.ranges, slot);
    const Word length = hn::Sub(hn::ShiftRight<32>(range), hn::And(range, broadcast(0xFFFFFFFF)));
    hn::Store(length, d, &batch.lengths[slot]);
    const Word low_heads = hn::Load(d, &batch.heads[2 * slot]);
    const Word high_heads = hn::Load(d, &batch.heads[2 * slot + hn::Lanes(d)]);
    Word first = extract_digits(hn::ConcatEven(d, high_heads, low_heads), 0, length);
    const Word second = extract_digits(hn::ConcatOdd(d, high_heads, low_heads), 1, length);
    const auto negative = hn::Eq(hn::And(first, broadcast(0xFF)), broadcast('-' ^ '0'));
    first = hn::IfThenElse(negative, hn::AndNot(broadcast(0xFF), first), first);
    const Word first_integer_mask = mask_bytes_before(first, mark);
    const Word second_integer_mask =
        hn::IfThenElseZero(hn::Eq(first_integer_mask, broadcast(~0ULL)), mask_bytes_before(second, mark));
    const Word shifted = hn::Or(hn::ShiftRight<8>(first), hn::ShiftLeft<56>(second));
    hn::Store(select_bits(first_integer_mask, first, shifted), d, &batch.digits[0][slot]);
    hn::Store(select_bits(second_integer_mask, second, hn::ShiftRight<8>(second)), d, &batch.digits[1][slot]);
    const Word integer_digit_flags =
        hn::Add(hn::And(first_integer_mask, broadcast(kEachByte)), hn::And(second_integer_mask, broadcast(kEachByte)));
    hn::Store(hn::SumsOf8(as_bytes(integer_digit_flags)), d, &batch.marks[slot]);
    hn::Store(hn::IfThenElseZero(negative, broadcast(1)), d, &batch.signs[slot]);
    return length;
}

/// 1 if a < b, and otherwise 0.
HWY_INLINE Word is_less(Word a, Word b) {
    return hn::ShiftRight<63>(hn::Sub(a, b));
}

/// The signed power of ten that divides the aligned digits. It is NaN unless the number has the form -12.345 and the
/// power is exact.
template <bool kHasExponents>
HWY_INLINE hn::Vec<Reals> compute_divisor(const NumberBatch& batch, std::size_t slot, bool has_tails) {
    const Reals d;
    const Word length = load(batch.lengths, slot);
    const Word sign = load(batch.signs, slot);
    const auto is_integer = hn::Eq(load(batch.marks, slot), broadcast(2 * kWord));
    auto max_digit = hn::Max(as_bytes(load(batch.digits[0], slot)), as_bytes(load(batch.digits[1], slot)));
    if (has_tails) max_digit = hn::Max(max_digit, as_bytes(extract_digits(load(batch.tails, slot), 2, length)));
    Word errors = as_words(hn::SaturatedSub(max_digit, hn::Set(Bytes(), 9)));
    errors = hn::Or(errors, is_less(length, hn::Add(sign, hn::IfThenElse(is_integer, broadcast(1), broadcast(2)))));
    // A 16-digit integer may be rounded already, so it must not be divided.
    const Word max_length = hn::IfThenElse(is_integer, broadcast(2 * kWord - (kHasExponents ? 1 : 0)),
                                           broadcast(HWY_NATIVE_FMA ? kMaxNumberLength : 2 * kWord));
    errors = hn::Or(errors, is_less(max_length, length));
    const Word exponent_offset = kHasExponents ? load(batch.exponents, slot) : broadcast(0);
    const Word exponent = hn::Sub(hn::Sub(broadcast(2 * kWord), exponent_offset),
                                  hn::IfThenElse(is_integer, length, load(batch.marks, slot)));
    if constexpr (kHasExponents) {
        errors =
            hn::Or(errors, hn::Or(is_less(exponent, broadcast(0)), is_less(broadcast(kMaxExactExponent), exponent)));
    }
    if (has_tails) {
        // After eight leading zeros, the tail is not small enough to be a correction.
        const auto has_leading_zeros = hn::Eq(load(batch.digits[0], slot), broadcast(0));
        errors = hn::Or(errors, hn::IfThenElseZero(has_leading_zeros, is_less(broadcast(2 * kWord), length)));
    }
    const auto divisor = hn::Or(compute_power_of_ten(exponent), hn::BitCast(d, hn::ShiftLeft<63>(sign)));
    return hn::IfThenElse(hn::RebindMask(d, hn::Eq(errors, broadcast(0))), divisor, hn::Set(d, kUnconverted));
}

/// The first 15 digits and the divisor are exact doubles, so their quotient is correctly rounded. Further digits are
/// added to the exact remainder of that division. Writes whole vectors, with NaN for a number of another form, and
/// returns whether there is none. The stages are separate loops, because one dependency chain would be too long for the
/// processor to overlap with the next vector's.
template <bool kHasExponents>
bool convert(const char* text, NumberBatch& batch, std::size_t count, char decimal, double* values) {
    const Reals d;
    // The last vector's unused lanes must not count as long numbers.
    std::fill_n(batch.ranges.begin() + count, -count % hn::Lanes(d), 0);
    Word is_long = broadcast(0);
    for (std::size_t slot = 0; slot < count; slot += hn::Lanes(d))
        is_long = hn::Or(is_long, is_less(broadcast(2 * kWord), align_digits(batch, slot, decimal)));
    const bool has_tails = HWY_NATIVE_FMA && !hn::AllTrue(Words(), hn::Eq(is_long, broadcast(0)));
    for (std::size_t slot = 0; has_tails && slot < count; ++slot)
        std::memcpy(&batch.tails[slot], text + static_cast<std::uint32_t>(batch.ranges[slot]) + 2 * kWord, kWord);
    for (std::size_t slot = 0; slot < count; slot += hn::Lanes(d))
        hn::Store(compute_divisor<kHasExponents>(batch, slot, has_tails), d, &batch.divisors[slot]);
    bool are_all_converted = true;
    for (std::size_t slot = 0; slot < count; slot += hn::Lanes(d)) {
        const auto digits = hn::MulAdd(parse_eight_digits(load(batch.digits[0], slot)), hn::Set(d, 1e8),
                                       parse_eight_digits(load(batch.digits[1], slot)));
        const auto divisor = hn::Load(d, &batch.divisors[slot]);
        auto value = hn::Div(has_tails ? hn::Set(d, 1) : digits, divisor);
        if (has_tails) {
            const auto quotient = hn::Mul(digits, value);
            const auto tail = parse_eight_digits(extract_digits(load(batch.tails, slot), 2, load(batch.lengths, slot)));
            const auto remainder = hn::MulAdd(tail, hn::Set(d, 1e-7), hn::NegMulAdd(quotient, divisor, digits));
            value = hn::MulAdd(remainder, value, quotient);
        }
        hn::StoreU(value, d, values + slot);
        are_all_converted &= hn::AllFalse(d, hn::AndNot(hn::Eq(divisor, divisor), hn::FirstN(d, count - slot)));
    }
    return are_all_converted;
}

#endif

HWY_INLINE bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/// Removes a suffix such as e-05 from `number`, and returns its value.
HWY_INLINE int remove_exponent(const char* text, TextRange& number) {
    if (number.end - number.begin < 3 || !is_digit(text[number.end - 1])) return 0;
    std::uint32_t index = number.end - 2;
    int exponent = text[number.end - 1] - '0';
    if (is_digit(text[index])) exponent += 10 * (text[index--] - '0');
    if (index > number.begin && (text[index] == '-' || text[index] == '+')) exponent *= text[index--] == '-' ? -1 : 1;
    if ((text[index] | ' ') != 'e') return 0;
    number.end = index;
    return exponent;
}

HWY_INLINE TextRange trim_spaces(const char* text, TextRange number) {
    while (number.begin < number.end && text[number.begin] == ' ') ++number.begin;
    while (number.begin < number.end && text[number.end - 1] == ' ') --number.end;
    return number;
}

HWY_INLINE double convert_scalar(const char* text, TextRange number, char decimal) {
    if (number.begin == number.end) return kUnconverted;
    const double value = to_number({text + number.begin, text + number.end}, decimal).value_or(kUnconverted);
    return std::isfinite(static_cast<float>(value)) ? value : kUnconverted;
}

/// Reads up to one batch of numbers, the i-th from get_range(i). Those that the first conversion rejects are converted
/// again without spaces, plus sign and exponent, and the remainder by the scalar parser.
template <class GetRange>
HWY_INLINE bool read_batch(const char* text, const GetRange& get_range, std::size_t count, char decimal,
                           double* values) {
    NumberBatch batch;
    for (std::size_t index = 0; index < count; ++index) batch.load_text(index, text, get_range(index));
    if (HWY_LIKELY(convert<false>(text, batch, count, decimal, values))) return true;

    NumberBatch::Slots<std::uint8_t> rejected;
    std::size_t rejected_count = 0;
    for (std::size_t index = 0; index < count; ++index) {
        rejected[rejected_count] = static_cast<std::uint8_t>(index);
        rejected_count += std::isnan(values[index]) ? 1 : 0;
    }
    for (std::size_t slot = 0; slot < rejected_count; ++slot) {
        TextRange number = trim_spaces(text, get_range(rejected[slot]));
        if (number.begin < number.end && text[number.begin] == '+' && text[number.begin + 1] != '-') ++number.begin;
        batch.exponents[slot] = static_cast<std::uint64_t>(std::int64_t{remove_exponent(text, number)});
        batch.load_text(slot, text, number);
    }
    NumberBatch::Slots<double> retried;
    convert<true>(text, batch, rejected_count, decimal, retried.data());
    bool are_all_valid = true;
    for (std::size_t slot = 0; slot < rejected_count; ++slot) {
        double value = retried[slot];
        if (std::isnan(value)) value = convert_scalar(text, trim_spaces(text, get_range(rejected[slot])), decimal);
        are_all_valid = are_all_valid && !std::isnan(value);
        values[rejected[slot]] = value;
    }
    return are_all_valid;
}

/// Reads up to eight digits and a colon, and advances `position` past them.
HWY_INLINE bool read_index(const char* text, std::size_t& position, std::uint32_t limit, std::uint32_t& index) {
    std::uint64_t word = 0;
    std::memcpy(&word, text + position, sizeof word);
    word ^= '0' * kEachByte;
    const std::uint64_t non_digits = ((word + (0x80 - 10) * kEachByte) | word) & (0x80 * kEachByte);
    const auto length = static_cast<std::size_t>(std::countr_zero(non_digits)) / 8;
    if (HWY_UNLIKELY(length == 0 || text[position + length] != ':')) return false;
    position += length + 1;
    word <<= 64 - 8 * length;
    word = (word * ((10 << 8) + 1)) >> 8U;
    word = ((word & 0x00FF00FF00FF00FF) * ((100 << 16) + 1)) >> 16U;
    index = static_cast<std::uint32_t>(((word & 0x0000FFFF0000FFFF) * ((10'000ULL << 32U) + 1)) >> 32U);
    return index < limit;
}

PairRun scan_pairs(const char* text, std::size_t begin, const std::uint32_t* ends, std::uint32_t index_limit,
                   std::uint32_t* indices, double* values) {
    std::size_t count = 0;
    bool has_more = true;
    const auto advance = [&] {
        has_more = text[ends[count]] == ' ';
        begin = ends[count++] + 1;
    };
    // Indicators and small counts need no conversion.
    for (std::size_t position = begin; has_more && read_index(text, position, index_limit, indices[count]);
         position = begin) {
        const auto digit = static_cast<unsigned char>(text[position] - '0');
        if (ends[count] != position + 1 || digit > 9) break;
        values[count] = digit;
        advance();
    }
    for (NumberBatch::Slots<std::uint32_t> begins; has_more;) {
        const std::size_t first = count;
        while (has_more && count - first < NumberBatch::kSize) {
            has_more = read_index(text, begin, index_limit, indices[count]);
            begins[count - first] = static_cast<std::uint32_t>(begin);
            if (HWY_LIKELY(has_more)) advance();
        }
        const auto get_value_range = [&](std::size_t position) {
            return TextRange{begins[position], ends[first + position]};
        };
        if (HWY_LIKELY(read_batch(text, get_value_range, count - first, '.', values + first))) continue;
        count = static_cast<std::size_t>(
            std::find_if(values + first, values + count, [](double value) { return std::isnan(value); }) - values);
        break;
    }
    unsigned descent_flags = 0;
    for (std::size_t position = 1; position < count; ++position)
        descent_flags |= indices[position] <= indices[position - 1] ? 1U : 0U;
    return {count, descent_flags == 0};
}

bool scan_numbers(const char* text, const TextRange* cells, const NumberCells& selected, double* values) {
    bool are_all_valid = true;
    for (std::size_t first = 0; first < selected.count; first += NumberBatch::kSize) {
        const auto get_cell = [cells, indices = selected.indices + first](std::size_t index) {
            return cells[indices[index]];
        };
        are_all_valid &= read_batch(text, get_cell, std::min(NumberBatch::kSize, selected.count - first),
                                    selected.decimal, values + first);
    }
    return are_all_valid;
}

}  // namespace
}  // namespace stampede::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stampede {

HWY_EXPORT(scan_pairs);
HWY_EXPORT(scan_numbers);

PairRun read_pairs(const char* text, std::size_t begin, const std::uint32_t* ends, std::uint32_t index_limit,
                   std::uint32_t* indices, double* values) {
    return HWY_DYNAMIC_DISPATCH(scan_pairs)(text, begin, ends, index_limit, indices, values);
}

bool read_numbers(const char* text, const TextRange* cells, const NumberCells& selected, double* values) {
    return HWY_DYNAMIC_DISPATCH(scan_numbers)(text, cells, selected, values);
}

}  // namespace stampede
#endif
