// A number is an exact fraction for as long as it can be, and a 64-digit decimal once something irrational touches it.
import {
  type BigNumber,
  bignumberDependencies,
  create,
  type FactoryFunctionMap,
  type Fraction,
  fractionDependencies,
  parseDependencies,
} from 'mathjs';

export type Value = Fraction | BigNumber;

/** Digits that are carried, of which the last may be wrong; that can be relied on; and that are shown. */
export const DIGITS = { carried: 64, trusted: 50, shown: 30 };
/** More than 5000!, and about what a tool's result may hold. */
const MAX_DIGITS = 20_000;
const LIMIT = 10n ** BigInt(MAX_DIGITS);

export const math = create(
  { ...parseDependencies, ...bignumberDependencies, ...fractionDependencies } as FactoryFunctionMap,
  {
    number: 'BigNumber',
    precision: DIGITS.carried,
  },
);

export const tooBig = () => new Error(`The result would be too large, with over ${MAX_DIGITS} digits. Use logarithms.`);

export const isExact = (value: Value): value is Fraction => math.isFraction(value);

/** Through the constructor, since `math.fraction` converts to floating point on the way. */
const FractionClass = math.fraction(0).constructor as new (numerator: bigint, denominator: bigint) => Fraction;
export const ratio = (numerator: bigint, denominator = 1n): Fraction => new FractionClass(numerator, denominator);

export const decimal = (value: Value): BigNumber =>
  isExact(value) ? math.bignumber(String(value.s * value.n)).div(String(value.d)) : value;

/** The fraction that a decimal spells. */
export function exact(value: BigNumber): Fraction {
  if (Math.abs(value.e) > MAX_DIGITS) throw tooBig();
  const [whole = '', part = ''] = value.toFixed().split('.');
  return ratio(BigInt(whole + part), 10n ** BigInt(part.length));
}

/** A decimal without the digits that may be wrong, so that `sqrt(2)^2` is 2. */
export function settled(value: Value): Fraction {
  if (isExact(value)) return value;
  if (value.e >= DIGITS.shown)
    throw new Error('That needs more digits than are known of a rounded number. Rearrange it.');
  return value.e < -MAX_DIGITS ? ratio(0n) : exact(value.toSignificantDigits(DIGITS.trusted));
}

export function integer(value: Value): bigint {
  const { s, n, d } = settled(value);
  if (d !== 1n) throw new Error(`${format(value)} is not a whole number, and one is needed there.`);
  return s * n;
}

/** Throws for a value that is not a number, or too big to go on with. */
export function checked(value: Value): Value {
  if (isExact(value)) return value.n < LIMIT && value.d < LIMIT ? value : checked(decimal(value));
  if (!value.isFinite()) throw new Error('The result is not a finite real number. Check the arguments.');
  if (value.e >= MAX_DIGITS) throw tooBig();
  return value;
}

export function power(base: Value, exponent: Value): Value {
  const [x, y] = [decimal(base), decimal(exponent)];
  if (x.isZero() && y.isNegative()) throw new Error('Division by zero.');
  if (!x.isZero() && x.abs().log(10).times(y).gte(MAX_DIGITS)) throw tooBig();
  if (!isExact(base) || !isExact(exponent)) return x.pow(y);
  if (exponent.d === 1n) {
    const digits = Math.log10(2) * ((base.n * base.d).toString(2).length - 1) * Number(exponent.n);
    if (digits > MAX_DIGITS) return x.pow(y);
    const [top, bottom] = [(base.s * base.n) ** exponent.n, base.d ** exponent.n];
    return exponent.s < 0n ? ratio(bottom, top) : ratio(top, bottom);
  }
  // An odd root of a negative number is real.
  if (x.isNegative() && exponent.d % 2n === 1n)
    return x
      .abs()
      .pow(y)
      .times(exponent.n % 2n === 1n ? -1 : 1);
  return x.pow(y);
}

/** `from × (from + 1) × … × to`. */
export function product(from: bigint, to: bigint): bigint {
  let result = 1n;
  for (let factor = from; factor <= to; factor++) {
    result *= factor;
    if (result >= LIMIT) throw tooBig();
  }
  return result;
}

export function format(value: Value): string {
  if (!isExact(value)) {
    const shown = value.toSignificantDigits(DIGITS.shown);
    const whole = value.e < DIGITS.trusted && shown.eq(value.toSignificantDigits(DIGITS.trusted));
    return `${approximately(value)}${whole ? '' : ' (rounded)'}`;
  }
  const { s, n, d } = value;
  const sign = s < 0n ? '-' : '';
  // A fraction has a finite decimal form if a power of ten is a multiple of its denominator.
  const places = d.toString(2).length;
  if (10n ** BigInt(places) % d === 0n) {
    const digits = String((n * 10n ** BigInt(places)) / d).padStart(places + 1, '0');
    const part = digits.slice(-places).replace(/(?<!0)0+$/, '');
    if (part.length <= MAX_DIGITS) return `${sign}${digits.slice(0, -places)}${part && `.${part}`}`;
  }
  const fraction = `${sign}${n}/${d}`;
  return `${approximately(decimal(value))} (${fraction.length > 2 * DIGITS.carried ? 'rounded' : `exactly ${fraction}`})`;
}

function approximately(value: BigNumber): string {
  const shown = value.toSignificantDigits(DIGITS.shown);
  return Math.abs(shown.e) < DIGITS.shown ? shown.toFixed() : shown.toExponential();
}
