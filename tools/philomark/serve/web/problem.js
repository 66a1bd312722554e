/** Why a text got no verdict, in words for the user. `field` is the id of the field to correct. */
class Problem extends Error {
    constructor(message, field = null) {
        super(message);
        this.field = field;
    }
}
