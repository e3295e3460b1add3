/* Calls for written-out LBR stacks. It is never run. */
volatile int counter;

void leaf(void)
{
    counter++;
}

void jumper(void)
{
    leaf();
}

void middle(int way)
{
    leaf(); /* direct */
    counter += way;
    jumper(); /* by a jump */
    counter--;
}

int main(int count, char **words)
{
    (void)words;
    middle(count); /* outer */
    return counter;
}
