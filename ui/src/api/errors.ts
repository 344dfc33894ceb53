import { sentence } from '@/lib/text';
import { moment } from '@/lib/time';

const INSTANT = /\b(?:at )?(\d{4}-\d\d-\d\dT[\d:.]+Z)/g;

/** The node's words for a person: the API's names lose their marks, and times are the viewer's. */
export const forPeople = (text: string) =>
  text
    .replace(/`([^`]*)`/g, (_, name: string) => (/^[a-z_]+$/.test(name) ? name.replaceAll('_', ' ') : name))
    .replace(INSTANT, (whole, time: string) => (Number.isNaN(Date.parse(time)) ? whole : moment(time)));

/** A problem with one member, as a sentence about the thing that is called `subject`. */
const about = (subject: string, problem: string) =>
  problem.startsWith(': ') ? problem.charAt(2).toUpperCase() + problem.slice(3) : subject + problem;

/** The request's member that an error is about, such as `rules[0].action`, and the rest of its sentence. */
interface Fault {
  member: string;
  problem: string;
}

export const hasCode = (error: Error | null, code: string) => error instanceof ApiError && error.code === code;

/** A call that failed, with the node's stable code and its sentence for people. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    private readonly fault?: Fault,
  ) {
    super(message);
  }

  /** From the API's error body, or from the shell, which fails in the same shape. */
  static from(failure: unknown): ApiError {
    if (!(failure instanceof Object && 'error' in failure && 'message' in failure)) {
      return new ApiError('failed', String(failure));
    }
    const [code, said] = [String(failure.error), String(failure.message)];
    if (!('member' in failure) || typeof failure.member !== 'string') return new ApiError(code, forPeople(said));
    const { member } = failure;
    const problem = forPeople(said.slice(said.indexOf(`${member}\``) + member.length + 1).replace(/^\)/, ''));
    return ApiError.at(member, problem, code);
  }

  /** `problem` follows the member's name: " must be a number." or ": that is taken." */
  static at(member: string, problem: string, code = 'bad_request'): ApiError {
    const name = sentence(
      member
        .split('.')
        .at(-1)
        ?.replace(/\[\d+]$/, '') ?? member,
    );
    return new ApiError(code, about(name, problem), { member, problem });
  }

  /** The error in the words of the field that holds this member, if it is about that member or a part of it. */
  forField(member: string, label: string): string | undefined {
    const { fault } = this;
    const isOurs = fault && [`${member}.`, `${member}[`].some((start) => `${fault.member}.`.startsWith(start));
    return isOurs ? about(label, fault.problem) : undefined;
  }
}
