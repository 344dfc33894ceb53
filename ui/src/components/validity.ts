/** Why the web view refuses a field's value, as a sentence about the field that is called `label`. */
export function invalidity(label: string, { validity, min, max, validationMessage }: HTMLInputElement): string {
  if (validity.badInput) return `${label} must be a number.`;
  if (validity.valueMissing) return `${label} must be filled in.`;
  if (validity.rangeUnderflow || validity.rangeOverflow) {
    return `${label} must be ${min && max ? `from ${min} to ${max}` : min ? `${min} or more` : `${max} or less`}.`;
  }
  if (validity.stepMismatch) return `${label} must be a whole number.`;
  if (validity.typeMismatch) return `${label} must be like https://ship.example.`;
  return `${label}: ${validationMessage}`;
}
