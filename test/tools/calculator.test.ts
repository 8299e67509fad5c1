import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evaluate } from '../../daemon/tools/utility/evaluate.ts';

test.each([
  ['0.1 + 0.2', '0.3'],
  ['1/3*3', '1'],
  ['2^200', String(2n ** 200n)],
  ['2**64 - 1', '18446744073709551615'],
  ['123456789012345678901234567890 * 1_000 + 0.5', '123456789012345678901234567890000.5'],
  ['1e100 + 1 - 1e100', '1'],
  ['25!', '15511210043330985984000000'],
  ['-2^2', '-4'],
  ['2^-3', '0.125'],
  ['0^0 + 0 * -1', '1'],
  ['(-1)^(10^30 + 1)', '-1'],
  ['-1/3', '-0.333333333333333333333333333333 (exactly -1/3)'],
  ['1 + 1/3^200', '1 (rounded)'],
  ['tanh(-1e6)', '-1'],
  ['-7 % 3', '2'],
  ['7 % -3', '-2'],
  ['7 % (1 + 2)', '1'],
  ['3^500 mod 7', String(3n ** 500n % 7n)],
  ['200 * 15%', '30'],
  ['0xffffffffffffffff + 0b1', '18446744073709551616'],
  ['(1 << 70) >> 68 | 1', '5'],
  ['6 × 7 − 4 ÷ 2 =', '40'],
  ['round(2.675, 2) + round(-2.5) + floor(-0.5) + ceil(0.1) + trunc(-1.9)', '-1.32'],
  ['sqrt(2)', '1.41421356237309504880168872421 (rounded)'],
  ['sqrt(2)^2 - 2', '0'],
  ['Math.sqrt(10^80) + 1', `1${'0'.repeat(39)}1`],
  ['cbrt(-27)', '-3'],
  ['log(8, 2) + ln(e) + log10(1000)', '7'],
  ['sin(pi) + cos(60 deg) + tan(π/4)', '1.5'],
  ['atan2(1, 1) * 4 / pi', '1'],
  ['gcd(12, 18) + lcm(4, 6) + max(1, 2, 3) + min(4, -5) + mean(1, 2) + hypot(3, 4)', '22.5'],
  ['combinations(52, 5) + permutations(5, 2)', '2598980'],
  ['round(1.0001^100000, 3)', '22015.456'],
  ['1e-40 * pi', '3.14159265358979323846264338328e-40 (rounded)'],
])('%s', (expression, expected) => expect(evaluate(expression)).toBe(expected));

test.each([
  ...['9^9^9', '10^(10^100)', '1e999999999', '1000000!', 'exp(1e30)', '1 << 10^12', '10^19999 * 100'].map((text) => [
    text,
    /too large/,
  ]),
  ...['1/0', '5 % 0', '0^-1', 'tan(pi/2)'].map((text) => [text, /Division by zero/]),
  ...['sqrt(-1)', 'log(0)', 'asin(2)'].map((text) => [text, /not a finite real/]),
  ...['x + 1', '"a"', 'a = 1', '[1, 2]', '1:1e9', 'pi.constructor', 'constructor'].map((text) => [
    text,
    /not arithmetic/,
  ]),
  ...['evaluate("1")', 'import(1)', 'toString(1)'].map((text) => [text, /unknown/]),
  ['2.5!', /whole number/],
  ['sqrt(1, 2)', /takes one number/],
  ['1,000 + 1', /without commas/],
  ['(1 +', /cannot be read/],
  ['floor(sqrt(2) * 10^80)', /more digits/],
])('%s is refused', (expression, reason) => expect(() => evaluate(expression)).toThrow(reason));

test('integer arithmetic agrees with BigInt', () => {
  const big = fc.bigInt({ min: -(10n ** 200n), max: 10n ** 200n });
  const agrees = (a, b, c) => evaluate(`(${a}) * (${b}) - (${c})`) === String(a * b - c);
  fc.assert(fc.property(big, big, big, agrees), { seed: 3, numRuns: 200 });
});
