const decimal = /^[1-9]\d*$|^0$/;

/** Whether resource version `a` is later than `b`. They can exceed 2^53. One that is no number is never later. */
export function isNewer(a: string, b: string): boolean {
  return (a.length === b.length ? a > b : a.length > b.length) && decimal.test(a) && decimal.test(b);
}
