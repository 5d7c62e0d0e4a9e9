SELECT ms(clock_timestamp()) AS now;
