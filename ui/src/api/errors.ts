/** A call that failed, with the node's stable code and its sentence for people. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }

  /** From the API's error body, or from the shell, which fails in the same shape. */
  static from(failure: unknown): ApiError {
    if (failure instanceof Object && 'error' in failure && 'message' in failure) {
      return new ApiError(String(failure.error), String(failure.message));
    }
    return new ApiError('failed', String(failure));
  }
}
